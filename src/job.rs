//! Strings the steps together: read, upgrade, verify, translate, write.

use std::ops::Deref;

use spv_ir::upgrade::Rules;
use spv_ir::{Error, Module, Result, bitcode, limits, named_enum, parallel, text};
use spv_translator::legalize::{self, Pass};
use spv_translator::{Binary, Options, Target, Trace, spirv};

use crate::{Draft, Output, reports};

/// What to do with an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Translates IR to SPIR-V.
    ToSpirv,
    /// Translates SPIR-V to IR.
    FromSpirv,
    /// Reads and writes the same language, running these passes in between.
    Rewrite(Vec<String>),
    /// Translates there and back, and writes both results as text.
    RoundTrip,
    /// Runs the analysis of this name.
    Analyze(String),
    /// Lists the specialisation constants of SPIR-V.
    ListSpecConstants,
    /// Lists the version, capabilities and extensions of SPIR-V.
    Report,
}

named_enum! {
    /// A form of output, named by its file extension.
    pub enum Format {
        /// LLVM IR as text.
        Text = "ll",
        /// LLVM IR as bitcode.
        Bitcode = "bc",
        /// SPIR-V as a binary.
        Binary = "spv",
        /// SPIR-V as assembly.
        Assembly = "spvasm",
        /// SPIR-V's object model as RON.
        Ron = "ron",
        /// The control-flow graphs of the IR, for Graphviz.
        Dot = "dot",
    }
}

/// One translation, with all that the command can ask for.
pub struct Job<'a> {
    /// How to translate.
    pub options: &'a Options,
    /// Upgrades for a compiler's own intrinsics, besides those built in.
    pub rules: Rules,
    /// What to record, and what was recorded. It is filled in even if the job fails.
    pub trace: Trace,
}

impl<'a> Job<'a> {
    /// A job with no rules of the user's own.
    pub fn new(options: &'a Options) -> Self {
        Self { options, rules: Rules::default(), trace: Trace::default() }
    }

    /// The input's content tells its form. Without a `format`, IR is written as text and SPIR-V
    /// as a binary.
    pub fn run(&mut self, action: &Action, input: &[u8], format: Option<Format>) -> Result<Output> {
        self.draft(action, input, format)?.finish()
    }

    /// As [`Job::run`], in less memory: it drops the input once that is read, and leaves text to be
    /// printed as it is written.
    pub fn draft(
        &mut self,
        action: &Action,
        input: impl Deref<Target = [u8]> + Send,
        format: Option<Format>,
    ) -> Result<Draft> {
        if input.len() > limits::INPUT_BYTES {
            return Err(Error::limit(format!(
                "the input has more than {} bytes",
                limits::INPUT_BYTES
            )));
        }
        self.trace.print_after.iter().try_for_each(|name| Pass::named(name).map(drop))?;
        match (action, spirv::is_binary(&input) || spirv::is_assembly(&input)) {
            (Action::ToSpirv | Action::Analyze(_), true) => {
                Err(Error::malformed("the input is SPIR-V, not LLVM IR")
                    .with_help("use --from-spirv or --rewrite"))
            }
            (Action::ToSpirv, false) if format == Some(Format::Dot) => {
                let mut module = self.read_ir(input)?;
                let target = Target::of(&mut module, self.options)?;
                legalize::legalize(&mut module, &target, &mut self.trace)?;
                self.write_ir(module, format)
            }
            (Action::ToSpirv, false) => {
                let module = self.read_ir(input)?;
                self.lower(module, format)
            }
            (Action::FromSpirv, _) => {
                let module = self.lift(input)?;
                self.write_ir(module, format)
            }
            (Action::Rewrite(passes), true) => {
                self.with_spirv(input, |job, module| job.finish_spirv(module, passes, format))
            }
            (Action::Rewrite(passes), false) => {
                let mut module = self.read_ir(input)?;
                self.rewrite_ir(&mut module, passes)?;
                self.write_ir(module, format)
            }
            (Action::Analyze(name), false) => {
                Ok(Pass::named(name)?.analyze(&self.read_ir(input)?)?.into_bytes().into())
            }
            (Action::ListSpecConstants, _) => self.report(&input, reports::spec_constants),
            (Action::Report, _) => self.report(&input, reports::declarations),
            (Action::RoundTrip, is_spirv) => self.round_trip(&input, is_spirv),
        }
    }

    fn round_trip(&mut self, input: &[u8], is_spirv: bool) -> Result<Draft> {
        let order = if is_spirv {
            [Action::FromSpirv, Action::ToSpirv]
        } else {
            [Action::ToSpirv, Action::FromSpirv]
        };
        let middle = self.run(&order[0], input, None)?.into_bytes();
        let end = self.run(&order[1], &middle, None).map_err(on_the_way_back)?.into_bytes();
        let (before_lifting, lowered) =
            if is_spirv { (input, &end) } else { (&middle[..], &middle) };
        let assembly = spirv::Module::decode(lowered)?.disassemble_for_snapshot()?;
        // Lifted once more to be shown, so that the names which we add never reach a translation.
        let mut display = Job::new(self.options);
        let named =
            display.with_spirv(before_lifting, |_, it| it.name_locals().map(|()| it.encode()))?;
        let mut texts = [assembly, display.run(&Action::FromSpirv, &named, None)?.into_bytes()];
        texts.rotate_left(is_spirv.into());
        Ok(texts.join(&b"\n; ---- and back ----\n\n"[..]).into())
    }

    fn read_ir(&mut self, input: impl Deref<Target = [u8]> + Send) -> Result<Module> {
        let read = if bitcode::is_bitcode(&input) { bitcode::read } else { text::parse };
        let module = self.trace.time("read", || read(&input))?;
        while_freeing(input, || self.upgraded(module))
    }

    pub(crate) fn lower_built(&mut self, module: Module) -> Result<Output> {
        let module = self.upgraded(module)?;
        self.lower(module, None)?.finish()
    }

    fn upgraded(&mut self, mut module: Module) -> Result<Module> {
        module.settle();
        let upgraded =
            self.trace.time("upgrade", || spv_ir::upgrade::upgrade(&mut module, &self.rules))?;
        self.trace.notes.extend(upgraded.iter().map(ToString::to_string));
        self.verify(&module)?;
        Ok(module)
    }

    fn verify(&mut self, module: &Module) -> Result<()> {
        self.trace.time("verify", || spv_ir::verify::verify(module))
    }

    fn rewrite_ir(&mut self, module: &mut Module, passes: &[String]) -> Result<()> {
        if passes.is_empty() {
            return Ok(());
        }
        let target = Target::of(module, self.options)?;
        for name in passes {
            Pass::named(name)?.rewrite(module, &target, &mut self.trace)?;
        }
        self.verify(module)
    }

    fn lower(&mut self, mut module: Module, format: Option<Format>) -> Result<Draft> {
        self.trace.warnings.extend(self.options.extensions.warnings());
        let target = Target::of(&mut module, self.options)?;
        legalize::legalize(&mut module, &target, &mut self.trace)?;
        let mut notes = Vec::new();
        let Binary { pieces, spent } =
            self.trace.time("lower", || spv_translator::lower(&module, &target, &mut notes))?;
        self.trace.notes.append(&mut notes);
        let Options { preserve_auxdata, passes, profile, .. } = self.options;
        let is_binary = matches!(format, None | Some(Format::Binary));
        if is_binary && !preserve_auxdata && passes.is_empty() && profile.is_none() {
            return Ok(Draft::of_pieces(pieces, (module, spent)));
        }
        let mut lowered = spirv::Module::decode(&pieces.concat())?;
        if *preserve_auxdata {
            let notes = &mut self.trace.warnings;
            spv_translator::write_auxdata(&module, &mut lowered, &target.allowance, notes)?;
        }
        self.finish_spirv(&mut lowered, passes, format)
    }

    fn finish_spirv(
        &mut self,
        module: &mut spirv::Module,
        passes: &[String],
        format: Option<Format>,
    ) -> Result<Draft> {
        let mut analyses = spirv::Analyses::default();
        for name in passes {
            Pass::named(name)?.rewrite_spirv(module, &mut analyses, &mut self.trace)?;
        }
        self.options.profile.iter().try_for_each(|profile| profile.check(module))?;
        self.write_spirv(module, format)
    }

    /// Reads SPIR-V as a binary or as assembly, and places the errors of `job` in whichever it was.
    fn with_spirv<T: Send>(
        &mut self,
        input: impl Deref<Target = [u8]> + Send,
        job: impl FnOnce(&mut Self, &mut spirv::Module) -> Result<T> + Send,
    ) -> Result<T> {
        if !spirv::is_assembly(&input) {
            let mut module = self.trace.time("decode", || spirv::Module::decode(&input))?;
            return while_freeing(input, || job(self, &mut module));
        }
        let assembled = self
            .trace
            .time("assemble", || spirv::assemble(&input, self.options.newest_version()))?;
        assembled.run(|module| job(self, module))
    }

    fn report(&mut self, input: &[u8], text: fn(&spirv::Module) -> String) -> Result<Draft> {
        self.with_spirv(input, |_, module| Ok(text(module).into_bytes().into()))
    }

    fn lift(&mut self, input: impl Deref<Target = [u8]> + Send) -> Result<Module> {
        self.with_spirv(input, |job, module| {
            let Options { spec_constants, fix_spec_constants, preserve_auxdata, .. } = job.options;
            if *fix_spec_constants || !spec_constants.is_empty() {
                *module = module.specialized(spec_constants, *fix_spec_constants)?;
            }
            let mut notes = Vec::new();
            let lifted =
                job.trace.time("lift", || spv_translator::lift(module, job.options, &mut notes));
            job.trace.notes.append(&mut notes);
            let mut lifted = lifted?;
            if *preserve_auxdata {
                spv_translator::read_auxdata(module, &mut lifted)?;
            }
            Ok(lifted)
        })
    }

    fn write_ir(&mut self, mut module: Module, format: Option<Format>) -> Result<Draft> {
        let version = self.options.llvm_version;
        if format != Some(Format::Dot) {
            self.trace.time("audit", || spv_ir::audit::audit(&module, version))?;
        }
        self.trace.time("downgrade", || spv_ir::downgrade::downgrade(&mut module, version))?;
        let Some(format) = format.filter(|&it| it != Format::Text) else {
            return Ok(Draft::of_text(module, version));
        };
        let bytes = self.trace.time("write", || match format {
            Format::Bitcode => bitcode::write(&module, version),
            Format::Dot => legalize::draw(&module).map(String::into_bytes),
            other => Err(wrong_format("LLVM IR", other, "ll, bc or dot")),
        })?;
        Ok(Draft::of_pieces(vec![bytes], module))
    }

    fn write_spirv(&mut self, module: &spirv::Module, format: Option<Format>) -> Result<Draft> {
        let pieces = self.trace.time("write", || match format {
            None | Some(Format::Binary) => Ok(vec![module.encode()]),
            Some(Format::Assembly) => module.disassemble_in_pieces(),
            Some(Format::Ron) => module.to_ron().map(|text| vec![text.into_bytes()]),
            Some(other) => Err(wrong_format("SPIR-V", other, "spv, spvasm or ron")),
        })?;
        Ok(Draft::of_pieces(pieces, ()))
    }
}

/// Giving back the pages of a large input takes long enough to be done beside the next step.
fn while_freeing<I: Deref<Target = [u8]> + Send, T: Send>(
    input: I,
    step: impl FnOnce() -> T + Send,
) -> T {
    /// Freeing this many takes as long as translating an instruction.
    const BYTES_PER_WORK: usize = 200;
    let work = if std::mem::needs_drop::<I>() { input.len() / BYTES_PER_WORK } else { 0 };
    parallel::both(work, || drop(input), step).1
}

fn wrong_format(language: &str, format: Format, others: &str) -> Error {
    Error::unsupported(format!("the result is {language}, which cannot be written as `{format}`"))
        .with_help(format!("choose {others} with --emit or the output's extension"))
}

/// The place of such an error is in a module that the user has not seen.
fn on_the_way_back(error: Error) -> Error {
    Error::new(error.kind(), format!("on the way back: {error}"))
}
