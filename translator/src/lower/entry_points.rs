//! What a module says of itself and of its kernels: memory model, source, entry points, modes.

use hashbrown::HashMap;
use spv_ir::{CallingConv, Error, GlobalId, Md, Module, Origin, Result, TypeId};

use super::Lowering;
use super::fragment::{Fragment, Ref, Word, Words, lossy, string, words};
use super::reach::Reach;
use crate::FpContract;
use crate::mapping::metadata::{self, ARGUMENT_STRINGS, HINTED_TYPES, KERNEL_MODES};
use crate::spirv::grammar::{self, OperandKind};
use crate::spirv::spec::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op, SourceLanguage,
};
use crate::spirv::{Need, implied_by, limits};

/// The rows of a named list, by the function that each names at `position`.
pub type Rows<'m> = HashMap<GlobalId, Vec<&'m [Md]>>;

pub fn rows_by_function<'m>(module: &'m Module, name: &str, position: usize) -> Rows<'m> {
    let mut found = Rows::new();
    for row in metadata::rows(module, name) {
        if let Some(function) = row.get(position).and_then(|it| it.as_value()?.as_global()) {
            found.entry(function).or_default().push(row);
        }
    }
    found
}

impl Lowering<'_> {
    /// Whether a function is an entry point.
    pub(super) fn is_kernel(&self, id: GlobalId) -> bool {
        if self.target.is_shader {
            return self.entry_rows(id).next().is_some();
        }
        self.module
            .global(id)
            .as_function()
            .is_some_and(|function| function.convention == CallingConv::SPIR_KERNEL)
    }

    pub(super) fn preamble(&self, has_entry_point: bool) -> Result<Fragment> {
        let module = self.module;
        let mut out = Fragment::new(Origin::UNKNOWN);
        let addressing = if self.target.pointer_bits == 32 {
            AddressingModel::Physical32
        } else {
            AddressingModel::Physical64
        };
        let models = if self.target.is_shader {
            self.shader_models(has_entry_point)?
        } else {
            words![addressing, MemoryModel::OpenCL]
        };
        out.push(Op::MemoryModel, &models);
        if !has_entry_point {
            out.need(Capability::Linkage);
        }
        // `Shader` would put a kernel under the rules for shaders.
        let is_fit = |&capability: &u32| {
            const SHADER: u32 = Capability::Shader as u32;
            self.target.is_shader
                || capability != SHADER && !implied_by(capability).contains(&SHADER)
        };
        for capability in metadata::recorded_capabilities(module).filter(is_fit) {
            // One that the options rule out is missed only if something needs it.
            Some(Need::Enum(OperandKind::Capability, capability))
                .filter(|&need| self.target.allowance.allows(need))
                .into_iter()
                .for_each(|need| out.need(need));
        }
        for name in metadata::rows(module, metadata::OPENCL_EXTENSIONS)
            .flatten()
            .filter_map(|&name| module.md_as_bytes(name))
        {
            out.note_once(Op::SourceExtension, &[], &string(lossy(name))?);
        }
        let opencl = || {
            let (major, minor) = metadata::pair(module, metadata::OPENCL_VERSION)?;
            Some((
                SourceLanguage::OpenCL_C as u32,
                major.checked_mul(100)?.checked_add(minor)?.checked_mul(1000)?,
            ))
        };
        let recorded = metadata::pair(module, metadata::SOURCE)
            .filter(|&(language, _)| SourceLanguage::from_u32(language).is_some());
        if let Some((language, version)) = recorded.or_else(opencl) {
            out.note(Op::Source, &[], &words![language, version]);
        }
        Ok(out)
    }

    pub(super) fn entry_point(
        &self,
        kernel: GlobalId,
        interface: impl Iterator<Item = Ref>,
    ) -> Result<Fragment> {
        let module = self.module;
        if module.signature_of(kernel).is_some_and(|signature| signature.result != TypeId::VOID) {
            return Err(
                module.blame_global(Error::malformed("an entry point must return `void`"), kernel)
            );
        }
        if self.target.is_shader {
            return self.shader_entry_points(kernel, &interface.collect::<Vec<_>>());
        }
        let mut out = Fragment::new(module.global(kernel).origin);
        let name = module.global_name(kernel);
        let mut operands = string(name).map_err(|error| module.blame_global(error, kernel))?;
        operands.extend(interface.map(Word::Id));
        out.note(Op::EntryPoint, &words![ExecutionModel::Kernel, Ref::from(kernel)], &operands);

        for kind in ARGUMENT_STRINGS.into_iter().filter(|_| self.target.options.keep_argument_types)
        {
            let listed = self
                .per_parameter(kernel, kind)
                .iter()
                .filter_map(|&text| module.md_as_bytes(text));
            let parts = [kind.as_bytes(), b".", name, b"."]
                .into_iter()
                .chain(listed.flat_map(|text| [text, b","]));
            out.result(Op::String, None, &string(&parts.collect::<Vec<_>>().concat())?);
        }
        Ok(out)
    }

    pub(super) fn execution_modes(&self, kernel: GlobalId, reach: &Reach) -> Result<Fragment> {
        let mut out = Fragment::new(self.module.global(kernel).origin);
        let modes = self
            .modes_of(kernel, reach)
            .map_err(|error| self.module.blame_global(error, kernel))?;
        for mode in modes {
            let has_ids = mode.iter().any(|operand| matches!(operand, Word::Id(_)));
            out.note_once(
                if has_ids { Op::ExecutionModeId } else { Op::ExecutionMode },
                &words![Ref::from(kernel)],
                &mode,
            );
        }
        Ok(out)
    }

    fn modes_of(&self, kernel: GlobalId, reach: &Reach) -> Result<Vec<Words>> {
        let module = self.module;
        let listed = &grammar::info(Op::ExecutionMode).operands()[1..];
        let attached = |kind| {
            module
                .attachment(module.global(kernel).metadata, kind)
                .map(|node| &module.node(node).operands)
        };
        let mut modes = Vec::new();
        for (kind, mode) in KERNEL_MODES {
            let need = Need::Enum(OperandKind::ExecutionMode, mode as u32);
            let Some(row) = grammar::find_enumerant(OperandKind::ExecutionMode, mode as u32) else {
                continue;
            };
            // The modes of extensions are all advice to a compiler for FPGAs.
            if let Some(given) = attached(kind)
                .filter(|_| row.since().is_some() || self.target.allowance.is_free(need))
            {
                // A size may leave out its later dimensions.
                let operands = given
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(module.md_i32(1)))
                    .take(row.parameters.len());
                let operands: Vec<Md> =
                    [module.md_i32(mode as u32)].into_iter().chain(operands).collect();
                modes.push(self.metadata_operands(listed, &operands, kind)?);
            }
        }
        if let Some(hint) =
            attached(metadata::VEC_TYPE_HINT).and_then(|operands| self.vec_type_hint(operands))
        {
            modes.push(words![ExecutionMode::VecTypeHint, hint].into());
        }
        for row in self.modes.get(&kernel).into_iter().flatten() {
            modes.push(self.metadata_operands(listed, &row[1..], metadata::EXECUTION_MODE)?);
        }
        let forbids_fusing = match self.target.options.fp_contract {
            // This mode speaks of contraction itself, and may not stand beside the other.
            _ if self.target.is_shader
                || modes.iter().any(|mode| mode[0] == ExecutionMode::FPFastMathDefault.into()) =>
            {
                false
            }
            FpContract::On => reach.forbids_fusing,
            choice => choice == FpContract::Off,
        };
        modes.extend(forbids_fusing.then(|| words![ExecutionMode::ContractionOff].into()));
        if modes.len() > limits::EXECUTION_MODES {
            return Err(limits::exceeded(
                "the entry point",
                limits::EXECUTION_MODES,
                "execution modes",
            )
            .with_help(format!("list fewer in `!{}`", metadata::EXECUTION_MODE)));
        }
        Ok(modes)
    }

    fn vec_type_hint(&self, operands: &[Md]) -> Option<u32> {
        let ty = self.module.constant_type(operands.first()?.as_value()?);
        let scalar = HINTED_TYPES.iter().position(|&each| each == self.module.scalar_type(ty))?;
        Some(self.module.vector_len(ty).unwrap_or(0) << 16 | scalar as u32)
    }
}
