use std::fmt;
use std::pin::Pin;
use std::time::Duration;

use egg::{Language, RecExpr, Rewrite};

use super::Runner;
use super::ops::{Ops, expression_at};
use super::rewrites::to_rules;
use crate::image::Statistics;
use crate::rules::{Nodes, Terms};
use crate::saturation::{BatchResult, SaturateBatch, SaturatedBatch, Summary};
use crate::{Cancellation, Error, Result};

impl<L: Language> Runner<'_, L> {
    /// Optimises each expression in an e-graph of its own, all in one call. The limits hold for each by itself.
    ///
    /// The runner must have no expression or e-graph of its own. Rewrites are refused as by [`run`](Self::run).
    pub fn run_batch<'r>(
        self,
        exprs: impl IntoIterator<Item = &'r RecExpr<L>>,
        rewrites: impl IntoIterator<Item = &'r Rewrite<L, ()>>,
    ) -> RunBatch<L>
    where
        L: 'r,
    {
        let mut ops = Ops::by_name();
        let problems = exprs.into_iter().map(|expr| to_terms(expr, &mut ops)).collect();
        RunBatch { call: self.prepare_batch(problems, rewrites, &mut ops), ops }
    }

    fn prepare_batch<'r>(
        mut self,
        problems: Vec<Terms>,
        rewrites: impl IntoIterator<Item = &'r Rewrite<L, ()>>,
        ops: &mut Ops<L>,
    ) -> Result<SaturateBatch<'static>>
    where
        L: 'r,
    {
        if !self.egraph.is_empty() {
            return Err(Error::invalid("the expressions of a batch share no e-graph; give them all to run_batch"));
        }
        let rules = if ops.nodes.is_empty() { Vec::new() } else { to_rules(rewrites, ops)? };
        let options = self.extraction_options(ops);
        Ok(self.client.saturate_batch(problems, rules).limits(self.limits).scheduler(self.scheduler).extract(options))
    }
}

fn to_terms<L: Language>(expr: &RecExpr<L>, ops: &mut Ops<L>) -> Terms {
    let mut nodes = Nodes::default();
    let mut root = None;
    for node in expr.iter() {
        root = Some(nodes.op(ops.id(node), node.children().iter().map(|child| usize::from(*child) as u32)));
    }
    Terms::new(nodes, root.as_slice())
}

/// See [`Runner::run_batch`].
#[must_use = "a call does nothing without `.await` or `.wait()`"]
pub struct RunBatch<L> {
    call: Result<SaturateBatch<'static>>,
    ops: Ops<L>,
}

impl<L: Language> RunBatch<L> {
    /// Fails the whole batch after this long, where [`Runner::with_time_limit`] gives each its best so far.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { call: self.call.map(|call| call.timeout(timeout)), ..self }
    }

    /// Fails once this is cancelled.
    pub fn cancellation(self, cancellation: &Cancellation) -> Self {
        Self { call: self.call.map(|call| call.cancellation(cancellation)), ..self }
    }

    /// Makes the call, and blocks until it ends.
    ///
    /// # Panics
    ///
    /// Within a Tokio task, where `.await` is the way.
    pub fn wait(self) -> Result<BatchOutcome<L>> {
        Ok(BatchOutcome::new(self.call?.wait()?, &self.ops))
    }
}

impl<L: Language + Send + 'static> IntoFuture for RunBatch<L> {
    type Output = Result<BatchOutcome<L>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { Ok(BatchOutcome::new(self.call?.await?, &self.ops)) })
    }
}

impl<L> fmt::Debug for RunBatch<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunBatch").field("call", &self.call).finish_non_exhaustive()
    }
}

/// What [`Runner::run_batch`] gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BatchOutcome<L> {
    /// One for each expression, in their order. An expression fails alone.
    pub results: Vec<Result<Optimized<L>>>,
    /// What the call cost.
    pub statistics: Statistics,
}

impl<L: Language> BatchOutcome<L> {
    fn new(batch: SaturatedBatch, ops: &Ops<L>) -> Self {
        let results = batch.results.into_iter().map(|result| Optimized::new(result?, ops)).collect();
        Self { results, statistics: batch.statistics }
    }
}

/// What became of one expression of a batch.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Optimized<L> {
    /// Of `best`.
    pub cost: f64,
    /// The cheapest expression that was proved equal to it.
    pub best: RecExpr<L>,
    /// How the rewrites ended.
    pub summary: Summary,
}

impl<L: Language> Optimized<L> {
    fn new(BatchResult { summary, extraction }: BatchResult, ops: &Ops<L>) -> Result<Self> {
        let Some((&cost, &root)) = extraction.costs.first().zip(extraction.nodes.first()) else {
            return Err(Error::invalid("the expression is empty"));
        };
        let best = expression_at(&ops.nodes_of(&extraction.terms)?, root);
        Ok(Self { cost, best: best.ok_or_else(|| Error::invalid("it has no expression of finite cost"))?, summary })
    }
}
