use std::fmt;
use std::pin::Pin;
use std::time::Duration;

use egg::{EGraph, Id, Language, RecExpr, Rewrite};

use super::ops::{Ops, expression_at};
use super::rewrites::to_rules;
use crate::extraction::{CostModel, ExtractionOptions};
use crate::image::Statistics;
use crate::rules::Terms;
use crate::saturation::{Iteration, Limits, Saturate, Saturated, Scheduler, Summary};
use crate::{Cancellation, Client, Error, Result, egraph};

/// Like `egg::Runner`, with its defaults: 30 iterations, 10,000 nodes, 5 seconds and the back-off scheduler.
#[must_use]
pub struct Runner<'a, L: Language> {
    pub(super) client: Client,
    pub(super) egraph: EGraph<L, ()>,
    roots: Vec<Id>,
    pub(super) limits: Limits,
    pub(super) scheduler: Scheduler,
    model: CostModel,
    op_cost: Box<dyn FnMut(&L) -> f64 + Send + 'a>,
}

impl<'a, L: Language> Runner<'a, L> {
    /// One with an empty e-graph.
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            egraph: EGraph::default(),
            roots: Vec::new(),
            limits: Limits::default().max_iterations(30).max_rows(10_000).max_time(Duration::from_secs(5)),
            scheduler: Scheduler::BACK_OFF,
            model: CostModel::Tree,
            op_cost: Box::new(|_| 1.0),
        }
    }

    /// Replaces the e-graph, and the roots with these classes of it. It need not be rebuilt.
    pub fn with_egraph(self, egraph: EGraph<L, ()>, roots: impl IntoIterator<Item = Id>) -> Self {
        Self { egraph, roots: roots.into_iter().collect(), ..self }
    }

    /// Adds an expression, which becomes the next root.
    pub fn with_expr(mut self, expr: &RecExpr<L>) -> Self {
        self.roots.push(self.egraph.add_expr(expr));
        self
    }

    /// Stops after this many iterations.
    pub fn with_iter_limit(self, iterations: usize) -> Self {
        Self { limits: self.limits.max_iterations(iterations as u64), ..self }
    }

    /// Stops at this many nodes, even within an iteration.
    pub fn with_node_limit(self, nodes: usize) -> Self {
        Self { limits: self.limits.max_rows(nodes as u64), ..self }
    }

    /// Stops after this much work in the daemon.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self { limits: self.limits.max_time(time), ..self }
    }

    /// Replaces all limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Which rules an iteration applies.
    pub fn with_scheduler(self, scheduler: Scheduler) -> Self {
        Self { scheduler, ..self }
    }

    /// What a node costs by itself, whatever its children, whose ids mean nothing here. By default 1, as in `AstSize`.
    pub fn with_op_cost(self, op_cost: impl FnMut(&L) -> f64 + Send + 'a) -> Self {
        Self { op_cost: Box::new(op_cost), ..self }
    }

    /// Whether a shared subterm counts each time, which is the default, or once.
    pub fn with_cost_model(self, model: CostModel) -> Self {
        Self { model, ..self }
    }

    /// Saturates and extracts, in one call that leaves nothing in the daemon.
    ///
    /// A conditional or dynamic rewrite fails as an invalid argument before anything is sent. To find those, each
    /// rewrite is applied once to a tiny e-graph, so a condition may be called.
    pub fn run<'r>(self, rewrites: impl IntoIterator<Item = &'r Rewrite<L, ()>>) -> Run<'a, L>
    where
        L: 'r,
    {
        let mut ops = Ops::by_number();
        Run { call: self.prepare(rewrites, &mut ops), ops }
    }

    fn prepare<'r>(
        mut self,
        rewrites: impl IntoIterator<Item = &'r Rewrite<L, ()>>,
        ops: &mut Ops<L>,
    ) -> Result<Saturate<'static>>
    where
        L: 'r,
    {
        if let Some(stranger) = self.roots.iter().find(|root| usize::from(**root) >= self.egraph.nodes().len()) {
            return Err(Error::invalid(format!("the root {stranger} is no class of the e-graph")));
        }
        self.egraph.rebuild();
        let number = |id: &Id| usize::from(self.egraph.find(*id)) as u32;
        let mut packed = egraph::EGraph { roots: self.roots.iter().map(number).collect(), ..Default::default() };
        for class in self.egraph.classes() {
            for node in &class.nodes {
                packed.rows.push(number(&class.id), ops.number(node), node.children().iter().map(number));
            }
        }
        let rules = to_rules(rewrites, ops)?;
        // The daemon takes only the numbers of ops that it has been told of.
        packed.op_names = (0..ops.nodes.len()).map(|op| op.to_string()).collect();

        let options = self.extraction_options(ops);
        let call = self.client.saturate(Terms::default(), rules).start_from(packed);
        Ok(call.limits(self.limits).scheduler(self.scheduler).extract(options))
    }

    pub(super) fn extraction_options(&mut self, ops: &Ops<L>) -> ExtractionOptions {
        let costs = (0..).zip(ops.nodes.iter().map(&mut self.op_cost));
        costs
            .filter(|(_, cost)| *cost != 1.0)
            .fold(ExtractionOptions::default().model(self.model), |options, (op, cost)| {
                options.op_cost(ops.id_of(op), cost)
            })
    }
}

impl<L: Language> fmt::Debug for Runner<'_, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Runner")
            .field("client", &self.client)
            .field("roots", &self.roots)
            .finish_non_exhaustive()
    }
}

/// See [`Runner::run`].
#[must_use = "a call does nothing without `.await` or `.wait()`"]
pub struct Run<'a, L> {
    call: Result<Saturate<'a>>,
    ops: Ops<L>,
}

impl<'a, L: Language> Run<'a, L> {
    /// Fails after this long, where [`Runner::with_time_limit`] gives the best so far.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { call: self.call.map(|call| call.timeout(timeout)), ..self }
    }

    /// Fails once this is cancelled.
    pub fn cancellation(self, cancellation: &Cancellation) -> Self {
        Self { call: self.call.map(|call| call.cancellation(cancellation)), ..self }
    }

    /// Reports each iteration while the daemon works.
    pub fn on_iteration(self, listener: impl FnMut(Iteration) + Send + 'a) -> Self {
        Self { call: self.call.map(|call| call.on_iteration(listener)), ..self }
    }

    /// Makes the call, and blocks until it ends.
    ///
    /// # Panics
    ///
    /// Within a Tokio task, where `.await` is the way.
    pub fn wait(self) -> Result<Outcome<L>> {
        Outcome::new(self.call?.wait()?, &self.ops)
    }
}

impl<'a, L: Language + Send + 'a> IntoFuture for Run<'a, L> {
    type Output = Result<Outcome<L>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { Outcome::new(self.call?.await?, &self.ops) })
    }
}

impl<L> fmt::Debug for Run<'_, L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Run").field("call", &self.call).finish_non_exhaustive()
    }
}

/// What [`Runner::run`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcome<L> {
    /// For each root, its cost and its cheapest expression, as `Extractor::find_best` gives them.
    pub best: Vec<(f64, RecExpr<L>)>,
    /// For each root, a number that the roots which were proved equal share. It is no id of the e-graph that was sent.
    pub classes: Vec<u32>,
    /// How the rewrites ended.
    pub summary: Summary,
    /// What the call cost.
    pub statistics: Statistics,
}

impl<L: Language> Outcome<L> {
    fn new(saturated: Saturated, ops: &Ops<L>) -> Result<Self> {
        let extraction = saturated.extraction.ok_or_else(|| Error::malformed_reply("it has no extraction"))?;
        let nodes = ops.nodes_of(&extraction.terms)?;
        let best_of = |(root, (cost, node)): (usize, (&f64, &Option<u32>))| match expression_at(&nodes, *node) {
            Some(expression) => Ok((*cost, expression)),
            None => Err(Error::invalid(format!("root {root} has no expression of finite cost"))),
        };
        Ok(Self {
            best: extraction.costs.iter().zip(&extraction.nodes).enumerate().map(best_of).collect::<Result<_>>()?,
            classes: extraction.roots.numbers().unwrap_or_default().to_vec(),
            summary: saturated.summary,
            statistics: saturated.statistics,
        })
    }
}
