//! What users can choose, in the form that RON files and the command line share.

use serde::{Deserialize, Serialize};
use spv_ir::{LlvmVersion, named_enum};

use crate::spirv::{ExtensionRules, Profile, SpecValue, Version};

/// Lets a `named_enum!` be parsed and stored by its spellings.
macro_rules! spelled {
    ($($name:ident),*) => {$(
        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let names = || Self::ALL.iter().map(|each| each.name()).collect::<Vec<_>>();
                Self::from_name(text.as_bytes()).ok_or_else(|| format!("expected one of {}", names().join(", ")))
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

spelled!(TargetEnv, BuiltinFormat, BuiltinForm, FpContract, DebugFormat);

named_enum! {
    /// Who will consume the SPIR-V.
    pub enum TargetEnv {
        OpenCl1_2 = "opencl1.2",
        OpenCl2_0 = "opencl2.0",
        OpenCl3_0 = "opencl3.0",
        Vulkan1_1 = "vulkan1.1",
        Vulkan1_2 = "vulkan1.2",
        Vulkan1_3 = "vulkan1.3",
        Spv1_0 = "spv1.0",
        Spv1_1 = "spv1.1",
        Spv1_2 = "spv1.2",
        Spv1_3 = "spv1.3",
        Spv1_4 = "spv1.4",
        Spv1_5 = "spv1.5",
        Spv1_6 = "spv1.6",
    }
}

impl TargetEnv {
    /// The newest SPIR-V that every such consumer takes.
    pub fn max_version(self) -> Version {
        match self {
            Self::OpenCl1_2 | Self::OpenCl2_0 | Self::Spv1_0 => Version::V1_0,
            Self::Spv1_1 => Version::V1_1,
            Self::OpenCl3_0 | Self::Spv1_2 => Version::V1_2,
            Self::Vulkan1_1 | Self::Spv1_3 => Version::V1_3,
            Self::Spv1_4 => Version::V1_4,
            Self::Vulkan1_2 | Self::Spv1_5 => Version::V1_5,
            Self::Vulkan1_3 | Self::Spv1_6 => Version::V1_6,
        }
    }

    /// Whether it takes shaders, and not kernels.
    pub fn is_vulkan(self) -> bool {
        matches!(self, Self::Vulkan1_1 | Self::Vulkan1_2 | Self::Vulkan1_3)
    }
}

named_enum! {
    /// How lifted IR spells the instructions that LLVM lacks.
    #[derive(Default)]
    pub enum BuiltinForm {
        OpenCl1_2 = "CL1.2",
        OpenCl2_0 = "CL2.0",
        /// `__spirv_*` calls, which lose nothing.
        #[default]
        Friendly = "SPV-IR",
    }
}

named_enum! {
    /// How IR that is lifted to `SPV-IR` reads a built-in variable.
    #[derive(Default)]
    pub enum BuiltinFormat {
        /// By a call of `__spirv_BuiltIn…`.
        #[default]
        Function = "function",
        /// By a load from a global of that name.
        Global = "global",
    }
}

named_enum! {
    /// Whether a driver may fuse a multiplication with an addition.
    #[derive(Default)]
    pub enum FpContract {
        /// Only in kernels whose IR allows it.
        #[default]
        On = "on",
        Off = "off",
        Fast = "fast",
    }
}

named_enum! {
    /// The instructions that carry debug info.
    pub enum DebugFormat {
        OpenCl100 = "ocl-100",
        Shader100 = "nonsemantic-shader-100",
        Shader200 = "nonsemantic-shader-200",
        /// Written as `ocl-100`, which took its place.
        Legacy = "legacy",
    }
}

/// How to translate. The defaults give a module that drivers load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Without it, the IR's triple decides.
    pub target_env: Option<TargetEnv>,
    /// The newest SPIR-V that the output may be. It is the oldest that serves.
    pub max_version: Option<Version>,
    /// The extensions that may be used for convenience, and those that may not be used at all.
    pub extensions: ExtensionRules,
    /// Functions to make entry points, whose pointer parameters are global buffers.
    pub kernels: Vec<String>,
    /// Whether a driver may fuse a multiplication with an addition.
    pub fp_contract: FpContract,
    /// Without it, that of the module which the IR was lifted from, or else `ocl-100`.
    pub debug_format: Option<DebugFormat>,
    /// An unknown intrinsic whose name starts with one of these becomes an imported function.
    pub unknown_intrinsics: Vec<String>,
    /// Whether the OpenCL C types of kernels' arguments are kept, as strings.
    pub keep_argument_types: bool,
    /// How lifted IR spells builtins.
    pub builtins: BuiltinForm,
    /// How IR that is lifted to `SPV-IR` reads built-in variables.
    pub builtin_format: BuiltinFormat,
    /// Specialisation constants that are lifted as plain constants, with these values.
    pub spec_constants: Vec<SpecValue>,
    /// Whether the others become plain constants too, with their defaults.
    pub fix_spec_constants: bool,
    /// Whether the attributes and metadata of globals are written to SPIR-V, and read from it.
    pub preserve_auxdata: bool,
    /// The device that the SPIR-V must stay within.
    pub profile: Option<Profile>,
    /// The passes of the object model that run on the SPIR-V before it is written.
    pub passes: Vec<String>,
    /// The LLVM that must read the IR that is written.
    pub llvm_version: LlvmVersion,
}

impl Options {
    /// Reads the fields by their names, as in `(max_version: "1.2", extensions: "-all")`.
    pub fn from_ron(text: &str) -> spv_ir::Result<Self> {
        spv_ir::stored::from_ron("options", text)
    }

    pub(crate) fn keeps_built_in_variables(&self) -> bool {
        self.builtin_format == BuiltinFormat::Global && self.builtins == BuiltinForm::Friendly
    }

    /// The newest SPIR-V that the limit, the environment and the profile allow.
    pub fn newest_version(&self) -> Version {
        let limits = [
            self.max_version,
            self.target_env.map(TargetEnv::max_version),
            self.profile.as_ref().map(Profile::version),
        ];
        limits.into_iter().flatten().min().unwrap_or(Version::NEWEST)
    }
}
