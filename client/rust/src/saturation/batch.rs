use super::{Limits, Scheduler, Summary};
use crate::convert::FromWire;
use crate::egraph::EGraphHandle;
use crate::extraction::{Extraction, ExtractionOptions};
use crate::image::{ImageInfo, Statistics};
use crate::rules::{Pattern, Rule, Terms};
use crate::{Client, Error, Result, pb};

record! {
    /// One problem of a batch, of at most 16 MiB. [`Terms`] convert to it.
    #[derive(Default)]
    BatchProblem into BatchProblem {
        /// These are added, and their roots are extracted.
        terms: Terms,
        /// A goal, which is tested before each iteration and after the last.
        until: Option<Pattern>,
        /// Each that is set replaces the batch's.
        limits: Limits,
    }
}

impl From<Terms> for BatchProblem {
    fn from(terms: Terms) -> Self {
        Self { terms, ..Self::default() }
    }
}

impl Client {
    /// Saturates and extracts many small problems under one set of rules, each in an e-graph of its own.
    pub fn saturate_batch(
        &self,
        problems: impl IntoIterator<Item = impl Into<BatchProblem>>,
        rules: impl IntoIterator<Item = Rule>,
    ) -> SaturateBatch<'static> {
        let problems: Vec<BatchProblem> = problems.into_iter().map(Into::into).collect();
        SaturateBatch::new(self, request!(SaturateBatchRequest { problems: problems, rules: Vec::from_iter(rules) }))
    }
}

impl EGraphHandle {
    /// Saturates and extracts many small problems under one set of rules. Each starts from a copy of this e-graph, which
    /// stays as it is.
    pub fn saturate_batch(
        &self,
        problems: impl IntoIterator<Item = impl Into<BatchProblem>>,
        rules: impl IntoIterator<Item = Rule>,
    ) -> SaturateBatch<'static> {
        let mut run = self.client.saturate_batch(problems, rules);
        run.request.name = self.name().into();
        run.call.lacks_name = self.name().is_empty();
        run
    }
}

call! {
    /// See [`EGraphHandle::saturate_batch`].
    SaturateBatch(SaturateBatchRequest) -> SaturatedBatch {}
}

setters! {
    SaturateBatch {
        /// For each problem by itself. By default there are none.
        limits: Limits,
        /// Which rules an iteration applies.
        scheduler: Scheduler,
        /// How to extract. A problem passes over the cost of an op's name that it does not have.
        extract: ExtractionOptions,
    }
}

impl SaturateBatch<'_> {
    /// Also runs a rule set that egglog commands declared. The empty name is the default one.
    pub fn ruleset(mut self, name: impl Into<String>) -> Self {
        self.request.rulesets.push(name.into());
        self
    }

    async fn run(mut self) -> Result<SaturatedBatch> {
        let problems = self.request.problems.len();
        let reply = self.call.exchange(self.request).await?;
        if reply.results.len() != problems {
            return Err(Error::malformed_reply(format!("{problems} problems have {} results", reply.results.len())));
        }
        Ok(SaturatedBatch {
            results: reply.results.into_iter().map(result_of).collect(),
            image: FromWire::from_wire(reply.image)?,
            statistics: FromWire::from_wire(reply.statistics)?,
        })
    }
}

fn result_of(wire: pb::BatchResult) -> Result<BatchResult> {
    match wire.error_code {
        0 => BatchResult::from_wire(wire),
        code => Err(Error::from_code(code, wire.error_message)),
    }
}

/// What [`EGraphHandle::saturate_batch`] gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SaturatedBatch {
    /// One for each problem, in their order. A problem fails alone.
    pub results: Vec<Result<BatchResult>>,
    /// What the problems started from, if that was an image.
    pub image: Option<ImageInfo>,
    /// What the call cost.
    pub statistics: Statistics,
}

record! {
    /// What [`EGraphHandle::saturate`] would give for one problem of a batch.
    BatchResult from BatchResult {
        /// How the rules ended.
        summary: Summary,
        /// With names, and of at most 2 MiB.
        extraction: Extraction,
    }
}
