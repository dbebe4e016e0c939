use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{replace, take};

use super::value::private::InProgram;
use super::{Access, BufferDeclaration, Integer, Node, Op, Operand, ParameterDeclaration, Primitive, Program, Value};

/// Writes a program. As in Rust, an expression is evaluated where it is written, so a [`Value`] never changes. The Rust
/// compiler checks that types agree, and the daemon checks the other rules.
///
/// A value of one builder panics in another.
#[derive(Debug)]
pub struct Builder(RefCell<Program>);

impl Builder {
    /// The size is that of a workgroup, along each axis.
    pub fn new(workgroup_size: [u32; 3]) -> Self {
        Self(RefCell::new(Program::new(workgroup_size)))
    }

    /// The program.
    pub fn build(self) -> Program {
        self.0.into_inner()
    }

    /// Declares a buffer that the program only reads.
    pub fn input<T: Primitive>(&self, name: &str) -> Array<'_, T> {
        self.declare(name, Access::ReadOnly, 0)
    }

    /// Declares a buffer that the program only writes, and that starts as zeros.
    pub fn output<T: Primitive>(&self, name: &str) -> Array<'_, T> {
        self.declare(name, Access::WriteOnly, 0)
    }

    /// Declares a buffer that the program reads and writes.
    pub fn in_out<T: Primitive>(&self, name: &str) -> Array<'_, T> {
        self.declare(name, Access::ReadWrite, 0)
    }

    /// Declares a buffer of which each workgroup has its own, and that starts as zeros.
    pub fn shared<T: Primitive>(&self, name: &str, length: u32) -> Array<'_, T> {
        self.declare(name, Access::Shared, length)
    }

    /// Declares a scalar that each step gives.
    pub fn parameter<T: Primitive>(&self, name: &str) -> Value<'_, T> {
        self.0.borrow_mut().parameters.push(ParameterDeclaration::new(name, T::TYPE));
        Value::new(self, self.add(named(Op::Parameter, [], name)))
    }

    /// A constant. Most methods and operators also take one as it is.
    pub fn literal<T: Primitive>(&self, value: T) -> Value<'_, T> {
        Value::new(self, self.add(Node { value: Some(value.into()), ..Node::new(Op::Literal, []) }))
    }

    /// The invocation's place in the whole grid, along axis 0, 1 or 2.
    pub fn invocation_id(&self, axis: u32) -> Value<'_, u32> {
        Value::new(self, self.add(Node { axis, ..Node::new(Op::InvocationId, []) }))
    }

    /// The workgroup's place in the grid.
    pub fn workgroup_id(&self, axis: u32) -> Value<'_, u32> {
        Value::new(self, self.add(Node { axis, ..Node::new(Op::WorkgroupId, []) }))
    }

    /// The invocation's place in its workgroup.
    pub fn local_id(&self, axis: u32) -> Value<'_, u32> {
        Value::new(self, self.add(Node { axis, ..Node::new(Op::LocalId, []) }))
    }

    /// A value that statements may change.
    pub fn variable<T: Primitive>(&self, first: impl Operand<T>) -> Variable<'_, T> {
        Variable { builder: self, name: self.bind(first.node_in(self)), value_type: PhantomData }
    }

    /// Runs what `body` writes if the condition holds.
    pub fn when(&self, condition: Value<'_, bool>, body: impl FnOnce()) {
        self.if_else(condition, body, || {});
    }

    /// Runs what one of the two writes.
    pub fn if_else(&self, condition: Value<'_, bool>, body: impl FnOnce(), else_body: impl FnOnce()) {
        let branch = Node::new(Op::If, [condition.node_in(self)]);
        self.statement(Node { body: self.capture(body), else_body: self.capture(else_body), ..branch });
    }

    /// Runs what `body` writes, with a counter from `begin` up to but not including `end`.
    pub fn for_range<'b, T: Integer>(
        &'b self,
        begin: impl Operand<T>,
        end: impl Operand<T>,
        body: impl FnOnce(Value<'b, T>),
    ) {
        let bounds = [begin.node_in(self), end.node_in(self)];
        let name = self.new_name();
        let counter = self.read(&name);
        self.statement(Node { body: self.capture(|| body(counter)), ..named(Op::Loop, bounds, &name) });
    }

    /// Ends the invocation.
    pub fn finish_invocation(&self) {
        self.statement(Node::new(Op::Return, []));
    }

    /// Waits until all invocations of the workgroup have come here.
    pub fn barrier(&self) {
        self.statement(Node::new(Op::Barrier, []));
    }

    /// Messages about what `body` writes name the label.
    pub fn region(&self, label: &str, body: impl FnOnce()) {
        self.statement(Node { body: self.capture(body), ..named(Op::Region, [], label) });
    }

    pub(super) fn evaluate<T>(&self, expression: Node) -> Value<'_, T> {
        self.read(&self.bind(self.add(expression)))
    }

    fn declare<T: Primitive>(&self, name: &str, access: Access, length: u32) -> Array<'_, T> {
        self.0.borrow_mut().buffers.push(BufferDeclaration { length, ..BufferDeclaration::new(name, T::TYPE, access) });
        Array { builder: self, name: name.to_owned(), element_type: PhantomData }
    }

    fn add(&self, node: Node) -> u32 {
        let nodes = &mut self.0.borrow_mut().nodes;
        nodes.push(node);
        (nodes.len() - 1) as u32
    }

    fn statement(&self, node: Node) {
        let statement = self.add(node);
        self.0.borrow_mut().body.push(statement);
    }

    /// Unique as long as a node is added before the next.
    fn new_name(&self) -> String {
        format!("v{}", self.0.borrow().nodes.len())
    }

    fn bind(&self, expression: u32) -> String {
        let name = self.new_name();
        self.statement(named(Op::Let, [expression], &name));
        name
    }

    fn read<T>(&self, variable: &str) -> Value<'_, T> {
        Value::new(self, self.add(named(Op::Variable, [], variable)))
    }

    fn capture(&self, write: impl FnOnce()) -> Vec<u32> {
        let outer = take(&mut self.0.borrow_mut().body);
        write();
        replace(&mut self.0.borrow_mut().body, outer)
    }
}

fn named(op: Op, operands: impl Into<Vec<u32>>, name: &str) -> Node {
    Node { name: name.to_owned(), ..Node::new(op, operands) }
}

/// A value that statements may change.
#[derive(Debug)]
pub struct Variable<'b, T> {
    builder: &'b Builder,
    name: String,
    value_type: PhantomData<T>,
}

impl<'b, T: Primitive> Variable<'b, T> {
    /// What it holds at this point.
    pub fn get(&self) -> Value<'b, T> {
        self.builder.evaluate(named(Op::Variable, [], &self.name))
    }

    /// Changes it.
    pub fn set(&self, value: impl Operand<T>) {
        self.builder.statement(named(Op::Assign, [value.node_in(self.builder)], &self.name));
    }
}

/// A buffer within a program. A load out of bounds gives 0, and a store there does nothing.
#[derive(Debug, Clone)]
pub struct Array<'b, T> {
    builder: &'b Builder,
    name: String,
    element_type: PhantomData<T>,
}

/// A `u32`, or a value of any integer type.
pub trait Index: InProgram {}

impl Index for u32 {}
impl<T: Integer> Index for Value<'_, T> {}

impl<'b, T: Primitive> Array<'b, T> {
    /// How many elements it has.
    pub fn length(&self) -> Value<'b, u32> {
        Value::new(self.builder, self.builder.add(named(Op::Length, [], &self.name)))
    }

    /// Reads an element.
    pub fn load(&self, index: impl Index) -> Value<'b, T> {
        self.builder.evaluate(named(Op::Load, [index.node_in(self.builder)], &self.name))
    }

    /// Writes an element.
    pub fn store(&self, index: impl Index, value: impl Operand<T>) {
        self.builder.statement(named(
            Op::Store,
            [index.node_in(self.builder), value.node_in(self.builder)],
            &self.name,
        ));
    }
}

macro_rules! atomics {
    ($($method:ident($($operand:ident),*) = $op:ident,)*) => {
        impl<'b, T: Integer> Array<'b, T> {$(
            /// Changes an element of a read-write or shared buffer in one step, and gives the value that it found.
            pub fn $method(&self, index: impl Index, $($operand: impl Operand<T>),*) -> Value<'b, T> {
                let operands = [index.node_in(self.builder), $($operand.node_in(self.builder)),*];
                self.builder.evaluate(named(Op::$op, operands, &self.name))
            }
        )*}
    };
}

atomics! {
    fetch_add(value) = AtomicAdd,
    fetch_and(value) = AtomicAnd,
    fetch_or(value) = AtomicOr,
    fetch_xor(value) = AtomicXor,
    fetch_min(value) = AtomicMin,
    fetch_max(value) = AtomicMax,
    swap(value) = AtomicExchange,
    compare_exchange(expected, value) = AtomicCompareExchange,
}
