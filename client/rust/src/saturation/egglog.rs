use std::collections::BTreeMap;
use std::mem::take;

use bytes::Bytes;

use super::{Output, Summary};
use crate::convert::{FromWire, concatenate};
use crate::egraph::EGraphHandle;
use crate::image::{ImageInfo, Statistics};
use crate::{Client, Result, pb};

/// Whole egglog commands. Text converts to it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Source {
    text: String,
    place: pb::EgglogSource,
}

impl Source {
    /// Commands from no file.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), place: pb::EgglogSource::default() }
    }

    /// What messages call the text.
    pub fn file(mut self, file: impl Into<String>) -> Self {
        self.place.file = file.into();
        self
    }

    /// Where in that file the text begins, counting from 1.
    pub fn position(mut self, line: u32, column: u32) -> Self {
        (self.place.line, self.place.column) = (line, column);
        self
    }
}

impl<Text: Into<String>> From<Text> for Source {
    fn from(text: Text) -> Self {
        Self::new(text)
    }
}

impl Client {
    /// Runs egglog commands on an e-graph that lasts for this call alone.
    pub fn run_egglog(&self, source: impl Into<Source>) -> RunEgglog<'static> {
        RunEgglog::new(self, pb::RunEgglogRequest::default(), Vec::new(), Vec::new()).source(source)
    }
}

impl EGraphHandle {
    /// Runs egglog commands. The e-graph, which [`Client::create_egraph`] makes, keeps their declarations, rules and
    /// globals. A call that fails keeps nothing.
    pub fn run_egglog(&self, source: impl Into<Source>) -> RunEgglog<'static> {
        let mut run = self.client.run_egglog(source);
        run.request.name = self.name().into();
        run.call.lacks_name = self.name().is_empty();
        run
    }
}

call! {
    /// See [`EGraphHandle::run_egglog`].
    RunEgglog(RunEgglogRequest) -> Ran { source_texts: Vec<Bytes>, file_texts: Vec<Bytes> }
}

run_options!(RunEgglog);

impl<'a> RunEgglog<'a> {
    /// Further commands, to run after those so far. The daemon opens no path, so this takes the place of `include`.
    pub fn source(mut self, source: impl Into<Source>) -> Self {
        let Source { text, place } = source.into();
        let content = Some(pb::egglog_source::Content::InlineBytes(text.len() as u64));
        self.request.sources.push(pb::EgglogSource { content, ..place });
        self.source_texts.push(text.into());
        self
    }

    /// What an `input` command of this name reads.
    pub fn input_file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let text = text.into();
        let content = Some(pb::input_file::Content::InlineBytes(text.len() as u64));
        self.request.files.push(pb::InputFile { name: name.into(), content });
        self.file_texts.push(text.into());
        self
    }

    /// Takes what the program prints as it comes, and leaves the result's `output` and `files` empty.
    pub fn on_output(self, mut listener: impl FnMut(Output) + Send + 'a) -> Self {
        self.try_on_output(move |output| {
            listener(output);
            Ok(())
        })
    }

    /// [`on_output`](Self::on_output) that may fail. An error ends the call as
    /// [`Cancelled`](crate::ErrorKind::Cancelled), and is its source.
    pub fn try_on_output(mut self, listener: impl FnMut(Output) -> std::io::Result<()> + Send + 'a) -> Self {
        self.call.listeners.on_output = Some(Box::new(listener));
        self
    }

    async fn run(mut self) -> Result<Ran> {
        self.identify_any_change();
        self.source_texts.append(&mut self.file_texts);
        self.request.data = concatenate(self.source_texts);
        let reply = self.call.exchange(self.request).await;
        let (output, files) = sort_by_file(take(&mut self.call.listeners.output));
        match reply {
            Err(error) => Err(error.with_output(output)),
            Ok(reply) => Ok(Ran {
                output,
                files,
                summary: FromWire::from_wire(reply.summary)?,
                image: FromWire::from_wire(reply.image)?,
                statistics: FromWire::from_wire(reply.statistics)?,
            }),
        }
    }
}

fn sort_by_file(pieces: Vec<Output>) -> (String, BTreeMap<String, WrittenFile>) {
    let mut output = String::new();
    let mut files = BTreeMap::<_, WrittenFile>::new();
    for Output { text, file, replace } in pieces {
        match file {
            None => output += &text,
            Some(name) if replace => _ = files.insert(name, WrittenFile { text, replace }),
            Some(name) => files.entry(name).or_default().text += &text,
        }
    }
    (output, files)
}

/// What [`EGraphHandle::run_egglog`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Ran {
    /// The program's standard output.
    pub output: String,
    /// What it wrote, by the names that it gave. This crate writes no file.
    pub files: BTreeMap<String, WrittenFile>,
    /// How its rules ended.
    pub summary: Summary,
    /// Without a name and a version unless the result was kept. A program that only reads gets the one it read.
    pub image: ImageInfo,
    /// What the call cost.
    pub statistics: Statistics,
}

/// What a program wrote to one file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenFile {
    /// All pieces, joined.
    pub text: String,
    /// The file is to be emptied first. Otherwise the text goes at its end.
    pub replace: bool,
}
