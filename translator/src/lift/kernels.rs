//! Lifts what a module says of itself and of its kernels, into the triple and metadata.

use spv_ir::{AttachmentsId, Error, Md, Result, Type};

use super::{Lifter, string_of};
use crate::BuiltinForm;
use crate::kernel_layout;
use crate::mapping::mangling::CType;
use crate::mapping::metadata::{self, HINTED_TYPES, KERNEL_MODES};
use crate::spirv::spec::{
    AddressingModel, Decoration, ExecutionMode, FunctionParameterAttribute as Parameter, Op,
    SourceLanguage,
};
use crate::spirv::{Entry, Function, split_string};

impl Lifter<'_> {
    pub(super) fn choose_triple(&mut self) -> Result<()> {
        let entry = self.spirv.top_level().find(|entry| entry.is(Op::MemoryModel));
        let entry = entry.ok_or_else(|| Error::malformed("the module has no OpMemoryModel"))?;
        let ([addressing, _], _) = entry.split()?;
        let (architecture, bits) = match AddressingModel::from_u32(addressing) {
            Some(AddressingModel::Physical32) => ("spir", 32),
            Some(AddressingModel::Physical64) => ("spir64", 64),
            Some(_) => {
                (self.is_shader, self.module.triple) = (true, "spirv-unknown-vulkan".into());
                self.module.set_data_layout(crate::target::shader_layout()?);
                return Ok(());
            }
            None => return Err(entry.malformed("has an addressing model that we do not know")),
        };
        self.module.triple = format!("{architecture}-unknown-unknown");
        self.module.set_data_layout(kernel_layout(bits)?);
        Ok(())
    }

    fn record_row(&mut self, name: &str, operands: impl IntoIterator<Item = Md>) {
        let node = self.module.add_tuple(operands);
        self.module.add_named_node(name, node);
    }

    fn record_numbers(&mut self, name: &str, numbers: &[u32]) {
        let numbers: Vec<Md> = numbers.iter().map(|&number| self.module.md_i32(number)).collect();
        self.record_row(name, numbers);
    }

    pub(super) fn describe_module(&mut self) -> Result<()> {
        let mut opencl_version =
            if self.options.builtins == BuiltinForm::OpenCl1_2 { [1, 2] } else { [2, 0] };
        let (mut may_fuse, mut source_extensions) = (true, Vec::new());
        self.keeps_fast_math_modes = self.is_shader;
        self.has_volatile_objects =
            self.annotations.all().iter().any(|it| it.is(Decoration::Volatile));
        self.record_numbers(metadata::VERSION, &[1, self.spirv.header.version.minor()]);
        for entry in self.spirv.top_level_of([
            Op::Capability,
            Op::Extension,
            Op::SourceExtension,
            Op::MemoryModel,
            Op::Source,
            Op::ExecutionMode,
            Op::ExecutionModeId,
        ]) {
            match (entry.op(), entry.arguments()) {
                (Some(Op::Capability), capability) => {
                    self.record_numbers(metadata::CAPABILITY, capability)
                }
                (Some(Op::Extension), name) => self.record_row(
                    metadata::EXTENSION,
                    [self.module.md_string(string_of(entry, name)?)],
                ),
                (Some(Op::SourceExtension), name) => {
                    source_extensions.push(self.module.md_string(string_of(entry, name)?))
                }
                (Some(Op::MemoryModel), models) => {
                    self.record_numbers(metadata::MEMORY_MODEL, models)
                }
                (Some(Op::Source), &[language, version, ..])
                    if self.module.named_nodes(metadata::SOURCE).is_empty() =>
                {
                    self.record_numbers(metadata::SOURCE, &[language, version]);
                    if language == SourceLanguage::OpenCL_C as u32 && version >= 100_000 {
                        opencl_version = [version / 100_000, version / 1000 % 100];
                    }
                }
                (Some(Op::ExecutionMode | Op::ExecutionModeId), &[_, mode, ..]) => {
                    let has_default = mode == ExecutionMode::FPFastMathDefault as u32;
                    may_fuse &= mode != ExecutionMode::ContractionOff as u32 && !has_default;
                    self.keeps_fast_math_modes |= has_default && !self.is_for_driver();
                    self.execution_mode(entry).map_err(|error| error.at(entry.location()))?;
                }
                _ => {}
            }
        }
        if self.is_shader {
            if !source_extensions.is_empty() {
                self.record_row(metadata::OPENCL_EXTENSIONS, source_extensions);
            }
            return Ok(());
        }
        self.record_numbers(
            "opencl.spir.version",
            &if opencl_version < [2, 0] { [1, 2] } else { [2, 0] },
        );
        self.record_numbers(metadata::OPENCL_VERSION, &opencl_version);
        self.record_row(metadata::OPENCL_EXTENSIONS, source_extensions);
        if may_fuse {
            self.module.named_metadata.push(spv_ir::NamedMetadata {
                name: self.module.symbol("opencl.enable.FP_CONTRACT"),
                nodes: Vec::new(),
            });
        }
        Ok(())
    }

    fn execution_mode(&mut self, entry: Entry) -> Result<()> {
        let ([function, mode], rest) = entry.split()?;
        let kernel = self
            .functions
            .get(&function)
            .ok_or_else(|| entry.malformed("does not name a function"))?
            .global;
        let operands = self.metadata_operands(entry.operands()?.iter().skip(2))?;
        // With its ids known as numbers, a mode is its literal twin.
        let mode = match ExecutionMode::from_u32(mode) {
            _ if self.is_shader => mode,
            Some(ExecutionMode::LocalSizeId) => ExecutionMode::LocalSize as u32,
            Some(ExecutionMode::LocalSizeHintId) => ExecutionMode::LocalSizeHint as u32,
            _ => mode,
        };
        let listed = KERNEL_MODES
            .iter()
            .find(|&&(_, each)| each as u32 == mode && !self.is_shader)
            .map(|&(kind, _)| (kind, operands.clone()));
        let hint = rest
            .first()
            .filter(|_| mode == ExecutionMode::VecTypeHint as u32)
            .and_then(|&hint| self.vec_type_hint(hint));
        let Some((kind, operands)) = listed.or(hint.map(|hint| (metadata::VEC_TYPE_HINT, hint)))
        else {
            self.record_row(
                metadata::EXECUTION_MODE,
                [Md::Value(kernel.into()), self.module.md_i32(mode)].into_iter().chain(operands),
            );
            return Ok(());
        };
        let attached = self.module.with_attachment(
            self.module.global(kernel).metadata,
            kind,
            self.module.add_tuple(operands),
        );
        self.module.global_mut(kernel).metadata = attached;
        Ok(())
    }

    fn vec_type_hint(&self, hint: u32) -> Option<Vec<Md>> {
        let scalar = *HINTED_TYPES.get(hint as usize & 0xffff)?;
        let ty = if hint >> 16 == 0 { scalar } else { self.module.vector_type(scalar, hint >> 16) };
        Some(vec![Md::Value(self.module.undef(ty)), self.module.md_i32(1)])
    }

    /// Adds the `kernel_arg_*` lists, which OpenCL runtimes read to set a kernel's arguments.
    pub(super) fn describe_arguments(
        &self,
        kernel: Function,
        mut attached: AttachmentsId,
    ) -> Result<AttachmentsId> {
        const KINDS: [&str; 6] =
            ["addr_space", "access_qual", "type", "base_type", "type_qual", "name"];
        let module = &self.module;
        let mut lists = KINDS.map(|_| Vec::new());
        let (types, qualifiers) = (self.kept_strings(kernel, 0), self.kept_strings(kernel, 1));
        for (position, parameter) in kernel.parameters().enumerate() {
            let (id, lifted) = (parameter.result().unwrap_or(0), self.type_of(*parameter)?);
            let is = |attribute: Parameter| {
                self.annotations.decorations(id).iter().any(|each| {
                    each.is(Decoration::FuncParamAttr) && each.operands == [attribute as u32]
                })
            };
            let by_value = lifted.pointee.filter(|_| is(Parameter::ByVal));
            let handle = HandleFacts::of(module, lifted.ty);
            let spelled = match (&handle, by_value) {
                (Some(handle), _) => handle.name.clone(),
                (_, Some(ty)) => spelling(module, ty, false),
                _ => spelling(module, self.typed(lifted), is(Parameter::Zext)),
            };
            let words = [
                ("const", is(Parameter::NoWrite)),
                ("restrict", is(Parameter::NoAlias)),
                ("volatile", self.annotations.find(id, Decoration::Volatile).is_some()),
                ("pipe", handle.as_ref().is_some_and(|handle| handle.name == "pipe")),
            ];
            let qualified = words
                .iter()
                .filter(|(_, holds)| *holds)
                .map(|(word, _)| *word)
                .collect::<Vec<_>>()
                .join(" ");
            let row = [
                module.md_i32(
                    handle
                        .as_ref()
                        .map_or(module.address_space(lifted.ty).unwrap_or(0), |handle| {
                            handle.access.is_some().into()
                        }),
                ),
                module.md_string(handle.and_then(|handle| handle.access).unwrap_or("none")),
                module.md_string(types.get(position).map_or(spelled.as_bytes(), Vec::as_slice)),
                module.md_string(&spelled),
                module.md_string(
                    qualifiers.get(position).map_or(qualified.as_bytes(), Vec::as_slice),
                ),
                module.md_string(self.annotations.name(id).unwrap_or_default()),
            ];
            lists.iter_mut().zip(row).for_each(|(list, operand)| list.push(operand));
        }
        for (kind, list) in KINDS.into_iter().zip(lists) {
            if kind != "name" || list.iter().any(|&name| name != module.md_string("")) {
                attached = module.with_attachment(
                    attached,
                    &format!("kernel_arg_{kind}"),
                    module.add_tuple(list),
                );
            }
        }
        Ok(attached)
    }

    /// The entries of one of [`metadata::ARGUMENT_STRINGS`]. Commas within `<…>` part nothing.
    fn kept_strings(&self, kernel: Function, which: usize) -> Vec<Vec<u8>> {
        let name = kernel
            .result()
            .and_then(|id| self.linkages.kernels.get(&id))
            .map_or(&[][..], |&name| self.module.bytes(name));
        let prefix = [metadata::ARGUMENT_STRINGS[which].as_bytes(), b".", name, b"."].concat();
        let sorted = &self.argument_strings;
        let found = sorted
            .get(sorted.partition_point(|text| *text < prefix))
            .and_then(|text| text.strip_prefix(&*prefix));
        let mut depth = 0_i32;
        let parts = found.into_iter().flat_map(|list| {
            list.split(move |&byte| {
                depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                byte == b',' && depth == 0
            })
        });
        parts.map(<[u8]>::to_vec).collect()
    }
}

/// The strings that keep the types of kernels' arguments, sorted.
pub fn argument_strings(spirv: &crate::spirv::Module) -> Vec<Vec<u8>> {
    let strings =
        spirv.top_level_of([Op::String]).filter_map(|entry| split_string(entry.arguments()));
    let mut kept: Vec<_> =
        strings.map(|(text, _)| text).filter(|text| text.starts_with(b"kernel_arg_")).collect();
    kept.sort();
    kept
}

fn spelling(module: &spv_ir::Module, ty: spv_ir::TypeId, unsigned: bool) -> String {
    match *module.ty(ty) {
        Type::Named(id) => module
            .text(module.struct_name(id))
            .replacen("struct.", "struct ", 1)
            .replacen("union.", "union ", 1),
        Type::TypedPointer { pointee, .. } => spelling(module, pointee, unsigned) + "*",
        _ => CType::of(module, ty, unsigned).spelling(),
    }
}

/// How OpenCL C declares a parameter that is an image, a sampler or the like.
struct HandleFacts {
    name: String,
    access: Option<&'static str>,
}

impl HandleFacts {
    fn of(module: &spv_ir::Module, ty: spv_ir::TypeId) -> Option<Self> {
        let full = spv_ir::opaque_struct_name(module, ty)?;
        let name = full.strip_prefix("opencl.")?;
        let accesses = [("_ro_t", "read_only"), ("_wo_t", "write_only"), ("_rw_t", "read_write")];
        Some(
            match accesses
                .into_iter()
                .find_map(|(suffix, access)| Some((name.strip_suffix(suffix)?, access)))
            {
                Some(("pipe", access)) => Self { name: "pipe".into(), access: Some(access) },
                Some((image, access)) => Self { name: format!("{image}_t"), access: Some(access) },
                None => Self { name: name.into(), access: None },
            },
        )
    }
}
