use super::{Program, ProgramHandle};
use crate::call::new_change;
use crate::convert::IntoWire;
use crate::image::{ImageInfo, Statistics, Stored};
use crate::{Client, Result, pb};

/// Where a call finds a program. A [`Program`] and a handle convert to it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ProgramSource {
    /// In the request.
    Definition(Program),
    /// In the image of this name.
    Image(String),
}

impl From<Program> for ProgramSource {
    fn from(program: Program) -> Self {
        Self::Definition(program)
    }
}

impl From<&Program> for ProgramSource {
    fn from(program: &Program) -> Self {
        Self::Definition(program.clone())
    }
}

impl From<&ProgramHandle> for ProgramSource {
    fn from(handle: &ProgramHandle) -> Self {
        Self::Image(handle.name().to_owned())
    }
}

impl From<&Stored<ProgramHandle>> for ProgramSource {
    fn from(stored: &Stored<ProgramHandle>) -> Self {
        Self::from(&stored.handle)
    }
}

impl IntoWire<Option<pb::ProgramSource>> for ProgramSource {
    fn into_wire(self) -> Option<pb::ProgramSource> {
        Some(match self {
            Self::Definition(program) => request!(ProgramSource { definition: program }),
            Self::Image(name) => request!(ProgramSource { image: name }),
        })
    }
}

impl Client {
    /// Checks and compiles a program, and makes or replaces its image.
    pub fn upload_program(&self, name: impl Into<String>, program: Program) -> UploadProgram<'static> {
        let keep = Some(pb::Keep { name: name.into(), change: Some(new_change()) });
        let program = ProgramSource::from(program).into_wire();
        UploadProgram::new(self, pb::CompileProgramRequest { program, keep, ..Default::default() })
    }

    /// Checks a program and compiles it into the cache. A dispatch does the same for one that it has not seen.
    pub fn compile_program(&self, program: impl Into<ProgramSource>) -> CompileProgram<'static> {
        CompileProgram::new(self, request!(CompileProgramRequest { program: program.into() }))
    }
}

impl ProgramHandle {
    /// [`Client::compile_program`] of this image.
    pub fn compile(&self) -> CompileProgram<'static> {
        self.client.compile_program(self)
    }

    /// The program's definition.
    pub fn download(&self) -> DownloadProgram<'static> {
        DownloadProgram::new(&self.client, request!(DownloadProgramRequest { name: self.name() }))
    }
}

call! {
    /// See [`Client::upload_program`].
    UploadProgram(CompileProgramRequest) -> Stored<ProgramHandle> {}
}

impl UploadProgram<'_> {
    fn change(&mut self) -> &mut pb::Change {
        self.request.keep.get_or_insert_default().change.get_or_insert_with(new_change)
    }

    condition_options!();
    storing_options!();

    async fn run(mut self) -> Result<Stored<ProgramHandle>> {
        let reply = self.call.exchange(self.request).await?;
        Stored::new(&self.call.client, reply.kept, reply.statistics)
    }
}

call! {
    /// See [`Client::compile_program`].
    CompileProgram(CompileProgramRequest) -> Compiled
}

setters! {
    CompileProgram {
        /// Fills [`Compiled::cuda_source`], on either back end.
        with_cuda_source: bool,
        /// Fills [`Compiled::ptx`], on either back end.
        with_ptx: bool,
    }
}

keep_options!(CompileProgram);

record! {
    /// What [`Client::compile_program`] gives.
    Compiled from CompileProgramResponse {
        /// The cache key, in hexadecimal.
        digest: String,
        /// On request.
        cuda_source: String,
        /// On request.
        ptx: String,
        /// The image, if the call kept one.
        kept: Option<ImageInfo>,
        /// What the call cost.
        statistics: Statistics,
    }
}

download_call! {
    /// See [`ProgramHandle::download`].
    DownloadProgram(DownloadProgramRequest) -> program: Program
}
