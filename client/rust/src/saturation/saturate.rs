use super::Summary;
use crate::convert::FromWire;
use crate::egraph::EGraphHandle;
use crate::extraction::{Extraction, ExtractionOptions};
use crate::image::{ImageInfo, Statistics};
use crate::rules::{Pattern, Rule, Terms};
use crate::{Client, Ids, Result};

impl Client {
    /// Saturates an e-graph that lasts for this call alone.
    pub fn saturate(&self, terms: Terms, rules: impl IntoIterator<Item = Rule>) -> Saturate<'static> {
        Saturate::new(self, request!(SaturateRequest { terms: terms, rules: Vec::from_iter(rules) }))
    }
}

impl EGraphHandle {
    /// Adds terms, and applies rules until nothing changes, a goal holds or a limit is reached. The e-graph must exist:
    /// [`Client::create_egraph`] makes one.
    pub fn saturate(&self, terms: Terms, rules: impl IntoIterator<Item = Rule>) -> Saturate<'static> {
        let mut run = self.client.saturate(terms, rules);
        run.request.name = self.name().into();
        run.call.lacks_name = self.name().is_empty();
        run
    }
}

call! {
    /// See [`EGraphHandle::saturate`].
    Saturate(SaturateRequest) -> Saturated {}
}

setters! {
    Saturate {
        /// A goal, which is tested before each iteration and after the last.
        until: Pattern,
        /// Extracts the terms' roots at the end, or without any the e-graph's.
        extract: ExtractionOptions,
    }
}

run_options!(Saturate);
by_name_option!(Saturate);

impl Saturate<'_> {
    /// Also runs a rule set that egglog commands declared. The empty name is the default one.
    pub fn ruleset(mut self, name: impl Into<String>) -> Self {
        self.request.rulesets.push(name.into());
        self
    }

    async fn run(mut self) -> Result<Saturated> {
        self.identify_any_change();
        Saturated::from_wire(self.call.exchange(self.request).await?)
    }
}

record! {
    /// What [`EGraphHandle::saturate`] gives.
    Saturated from SaturateResponse {
        /// How the rules ended.
        summary: Summary,
        /// The representative of each of the terms' roots, at the end.
        classes: Ids,
        /// If the call asked for one.
        extraction: Option<Extraction>,
        /// Without a name and a version unless the result was kept.
        image: ImageInfo,
        /// What the call cost.
        statistics: Statistics,
    }
}
