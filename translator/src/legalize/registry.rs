//! Every pass and analysis, with its name and its place in the pipeline.

use spv_ir::{Error, Module, Result};

use super::debug_records::{count_lost, located_variables};
use super::expand::{HEADROOM, check_type_limits};
use super::kernel::{self, opencl, vendor};
use super::{atomics, flow, intrinsics, poison, shader, show_pointees, types};
use crate::spirv::{self, Analyses, Outcome};
use crate::{Target, Trace};

pub struct Pass {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: PassKind,
}

pub enum PassKind {
    /// Runs on each kernel module, in the order of [`PASSES`].
    Kernel(fn(&mut Module, &Target) -> Result<()>),
    /// Runs on each shader module, in the same order.
    Shader(fn(&mut Module, &Target) -> Result<()>),
    /// Runs on kernels and on shaders.
    Always(fn(&mut Module, &Target) -> Result<()>),
    /// Rewrites IR, but only when it is asked for by name.
    Optional(fn(&mut Module, &Target) -> Result<()>),
    /// Rewrites SPIR-V, when it is asked for by name.
    Spirv(spirv::passes::Rewrite),
    /// Reports on IR, and changes nothing.
    Analysis(fn(&Module) -> Result<String>),
}

impl PassKind {
    /// Where the pass runs, for listings.
    pub fn place(&self) -> &'static str {
        match self {
            Self::Kernel(_) => "kernel",
            Self::Shader(_) => "shader",
            Self::Always(_) => "both",
            Self::Optional(_) => "on request",
            Self::Spirv(_) => "SPIR-V",
            Self::Analysis(_) => "analysis",
        }
    }
}

pub static PASSES: &[Pass] = &[
    Pass {
        name: "spirv-prepare-globals",
        description: "Resolves aliases, and clears away the kinds of global that SPIR-V lacks",
        kind: PassKind::Kernel(kernel::prepare_globals),
    },
    Pass {
        name: "spirv-select-kernels",
        description: "Makes entry points of the named functions, and drops what nothing reaches",
        kind: PassKind::Kernel(kernel::select_kernels),
    },
    Pass {
        name: "spirv-recover-handles",
        description: "Gives target types to images, samplers and events that are plain pointers",
        kind: PassKind::Kernel(|module, _| kernel::recover_handles(module)),
    },
    Pass {
        name: "spirv-lower-annotations",
        description: "Turns annotations into decorations",
        kind: PassKind::Kernel(vendor::lower_annotations),
    },
    Pass {
        name: "spirv-lower-vendor-attributes",
        description: "Turns Intel's attributes into decorations and execution modes",
        kind: PassKind::Kernel(vendor::lower_attributes),
    },
    Pass {
        name: "spirv-lower-small-floats",
        description: "Turns conversions of 4- and 8-bit floats into __spirv_* calls",
        kind: PassKind::Kernel(vendor::lower_small_floats),
    },
    Pass {
        name: "spirv-lower-ctor-dtor",
        description: "Evaluates constructors, or calls them and destructors from kernels",
        kind: PassKind::Kernel(kernel::lower_constructors),
    },
    Pass {
        name: "spirv-legalize-calls",
        description: "Makes calls direct, traps end the work-item, and thread-locals private",
        kind: PassKind::Kernel(kernel::legalize_calls),
    },
    Pass {
        name: "spirv-legalize-initializers",
        description: "Fills in at run time what an initialiser cannot hold",
        kind: PassKind::Kernel(kernel::legalize_initializers),
    },
    Pass {
        name: "spirv-lower-builtin-variables",
        description: "Turns loads of built-in variables into calls",
        kind: PassKind::Kernel(|module, _| opencl::read_built_ins_by_calls(module)),
    },
    Pass {
        name: "ocl-to-spirv",
        description: "Turns calls of OpenCL C's builtins into __spirv_* calls",
        kind: PassKind::Kernel(opencl::to_friendly),
    },
    Pass {
        name: "infer-address-spaces",
        description: "Finds the address spaces of a CPU's pointers and variables",
        kind: PassKind::Kernel(kernel::infer_address_spaces),
    },
    Pass {
        name: "spirv-legalize-zero-size-arrays",
        description: "Removes empty arrays, and keeps the source's data layout",
        kind: PassKind::Kernel(kernel::keep_layout),
    },
    Pass {
        name: "spirv-entry-points",
        description: "Makes entry points of the functions that have hlsl.shader",
        kind: PassKind::Shader(shader::declare_entry_points),
    },
    Pass {
        name: "spirv-cbuffer-access",
        description: "Reaches the members of constant buffers through their handles",
        kind: PassKind::Shader(shader::access_constant_buffers),
    },
    Pass {
        name: "spirv-inline",
        description: "Inlines the calls that pass pointers or handles, and refuses recursion",
        kind: PassKind::Shader(shader::inline_calls),
    },
    Pass {
        name: "spirv-promote-variables",
        description: "Turns local variables into values",
        kind: PassKind::Shader(shader::promote_variables),
    },
    Pass {
        name: "spirv-legalize-implicit-binding",
        description: "Gives each resource with no binding the lowest that is free",
        kind: PassKind::Shader(shader::assign_bindings),
    },
    Pass {
        name: "spirv-pushconstant-access",
        description: "Leaves the push constants as one variable",
        kind: PassKind::Shader(shader::access_push_constants),
    },
    Pass {
        name: "spirv-legalize-pointer-cast",
        description: "Declares resources, and turns pointers into access chains",
        kind: PassKind::Shader(shader::legalize_pointers),
    },
    Pass {
        name: "spirv-lower-shader-intrinsics",
        description: "Turns llvm.spv.* calls into instructions and built-in inputs",
        kind: PassKind::Shader(shader::lower_intrinsics),
    },
    Pass {
        name: "spirv-expand-atomics",
        description: "Turns atomics into the environment's, or into compare-exchange loops",
        kind: PassKind::Always(atomics::lower_atomics),
    },
    Pass {
        name: "spirv-prepare-functions",
        description: "Expands intrinsics that have no instruction, and splits repeated edges",
        kind: PassKind::Always(intrinsics::prepare_functions),
    },
    Pass {
        name: "spirv-regularizer",
        description: "Rewrites i1 arithmetic, odd bitcasts, wide division and aggregate selects",
        kind: PassKind::Always(types::regularize),
    },
    Pass {
        name: "spirv-legalize-memory",
        description: "Takes i1, odd integers and odd vectors out of memory, keeping its layout",
        kind: PassKind::Kernel(types::legalize_memory),
    },
    Pass {
        name: "spirv-split-vectors",
        description: "Turns vectors that SPIR-V lacks into their lanes",
        kind: PassKind::Always(types::split_vectors),
    },
    Pass {
        name: "spirv-split-integers",
        description: "Turns integers that SPIR-V lacks into words",
        kind: PassKind::Always(types::split_integers),
    },
    Pass {
        name: "spirv-legalize-freeze",
        description: "Keeps poison out of the values that are frozen",
        kind: PassKind::Always(|module, _| poison::define_frozen(module)),
    },
    Pass {
        name: "spirv-lower-shader-maths",
        description: "Turns LLVM's maths intrinsics into GLSL.std.450",
        kind: PassKind::Shader(shader::lower_maths),
    },
    Pass {
        name: "spirv-structurizer",
        description: "Makes control flow structured, and marks each header",
        kind: PassKind::Shader(flow::structurize),
    },
    Pass {
        name: "spirv-merge-region-exits",
        description: "Gives each cycle one entry, and each convergence region one exit",
        kind: PassKind::Optional(|module, _| flow::merge_region_exits(module)),
    },
    Pass {
        name: "spirv-convergence-region",
        description: "Lists each loop's blocks, with those that convergence keeps inside it",
        kind: PassKind::Analysis(flow::report_regions),
    },
    Pass {
        name: "convergence-regions",
        description: "Is another name for spirv-convergence-region",
        kind: PassKind::Analysis(flow::report_regions),
    },
    Pass {
        name: "spirv-emit-intrinsics",
        description: "Shows the pointee type of each pointer",
        kind: PassKind::Optional(|module, _| show_pointees::show_pointees(module)),
    },
    Pass {
        name: "spirv-to-ocl",
        description: "Turns __spirv_* calls into calls of OpenCL C's builtins",
        kind: PassKind::Optional(|module, target| {
            opencl::from_friendly(module, target.options.builtins)
        }),
    },
    Pass {
        name: "strip-reflect",
        description: "Removes HLSL's reflection and all non-semantic instructions",
        kind: PassKind::Spirv(spirv::passes::strip_reflect),
    },
    Pass {
        name: "strip-debug",
        description: "Removes names, source text, lines and debug instructions",
        kind: PassKind::Spirv(spirv::passes::strip_debug),
    },
    Pass {
        name: "compact-ids",
        description: "Numbers ids from one, with no gaps",
        kind: PassKind::Spirv(spirv::passes::compact_ids),
    },
    Pass {
        name: "recurrences",
        description: "Lists the reductions in loops",
        kind: PassKind::Analysis(spv_ir::analysis::recurrences::report),
    },
];

impl Pass {
    pub fn named(name: &str) -> Result<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
            Error::unsupported(format!("there is no pass named `{name}`"))
                .with_help("--list-passes shows them all")
        })
    }

    pub fn rewrite(&self, module: &mut Module, target: &Target, trace: &mut Trace) -> Result<()> {
        let (PassKind::Kernel(run)
        | PassKind::Shader(run)
        | PassKind::Always(run)
        | PassKind::Optional(run)) = self.kind
        else {
            return Err(Error::unsupported(format!("`{}` does not rewrite IR", self.name)));
        };
        // Any pass may go through a vector lane by lane.
        if target.has_new_types(module) {
            check_type_limits(module, target, HEADROOM)?;
        }
        trace.time(self.name, || run(module, target))?;
        trace.warnings.extend(target.take_warnings());
        trace.after_pass(self.name, module, target.options.llvm_version)
    }

    /// Also drops from `analyses` what the pass did not keep.
    pub fn rewrite_spirv(
        &self,
        module: &mut spirv::Module,
        analyses: &mut Analyses,
        trace: &mut Trace,
    ) -> Result<Outcome> {
        let PassKind::Spirv(run) = self.kind else {
            return Err(Error::unsupported(format!("`{}` does not rewrite SPIR-V", self.name))
                .with_help("--list-passes shows those that do"));
        };
        let outcome = trace.time(self.name, || run(module, analyses))?;
        analyses.after(outcome);
        if trace.print_after.iter().any(|name| name == self.name) {
            trace.printed.push((self.name, module.disassemble()?));
        }
        Ok(outcome)
    }

    pub fn analyze(&self, module: &Module) -> Result<String> {
        match self.kind {
            PassKind::Analysis(report) => report(module),
            _ => Err(Error::unsupported(format!("`{}` is not an analysis", self.name))
                .with_help("run it with --rewrite --passes")),
        }
    }
}

/// Makes a verified module legal for [`crate::lower`].
pub fn legalize(module: &mut Module, target: &Target, trace: &mut Trace) -> Result<()> {
    let mut pipeline = PASSES.iter().filter(|pass| match pass.kind {
        PassKind::Kernel(_) => !target.is_shader,
        PassKind::Shader(_) => target.is_shader,
        PassKind::Always(_) => true,
        PassKind::Optional(_) | PassKind::Spirv(_) | PassKind::Analysis(_) => false,
    });
    let described = located_variables(module)?;
    pipeline.try_for_each(|pass| pass.rewrite(module, target, trace))?;
    if let lost @ 1.. = count_lost(module, described)? {
        trace.notes.push(format!(
            "debug info leaves out variables that were removed, inlined or split: {lost}"
        ));
    }
    if cfg!(debug_assertions) { spv_ir::verify::verify(module) } else { Ok(()) }
}
