//! The `llvm.spv.*` intrinsics that front ends emit.

use spv_ir::intrinsics::push_type_suffix;
use spv_ir::{Body, Builder, GlobalId, InstId, Module, TypeId, Value, named_enum};

use crate::mapping::friendly::declare_builtin;

named_enum! {
    pub enum Spv {
        All = "all",
        Any = "any",
        Cross = "cross",
        Ddx = "ddx",
        DdxCoarse = "ddx.coarse",
        DdxFine = "ddx.fine",
        Ddy = "ddy",
        DdyCoarse = "ddy.coarse",
        DdyFine = "ddy.fine",
        Degrees = "degrees",
        Discard = "discard",
        Distance = "distance",
        Dot4AddSigned = "dot4add.i8packed",
        Dot4AddUnsigned = "dot4add.u8packed",
        FaceForward = "faceforward",
        FDot = "fdot",
        FirstBitLow = "firstbitlow",
        FirstBitSHigh = "firstbitshigh",
        FirstBitUHigh = "firstbituhigh",
        FlatThreadId = "flattened.thread.id.in.group",
        Frac = "frac",
        Fwidth = "fwidth",
        GlobalOffset = "global.offset",
        GlobalSize = "global.size",
        GroupId = "group.id",
        GroupBarrier = "group.memory.barrier.with.group.sync",
        IsInf = "isinf",
        IsNan = "isnan",
        Length = "length",
        Lerp = "lerp",
        NClamp = "nclamp",
        Normalize = "normalize",
        NumSubgroups = "num.subgroups",
        NumWorkgroups = "num.workgroups",
        PushConstantPointer = "pushconstant.getpointer",
        Radians = "radians",
        Reflect = "reflect",
        Refract = "refract",
        Counter = "resource.counterhandlefrombinding",
        ImplicitCounter = "resource.counterhandlefromimplicitbinding",
        Dimension = "resource.getdimensions.x",
        Pointer = "resource.getpointer",
        Handle = "resource.handlefrombinding",
        ImplicitHandle = "resource.handlefromimplicitbinding",
        LoadTexel = "resource.load.typedbuffer",
        NonUniform = "resource.nonuniformindex",
        StoreTexel = "resource.store.typedbuffer",
        UpdateCounter = "resource.updatecounter",
        Rsqrt = "rsqrt",
        Saturate = "saturate",
        SClamp = "sclamp",
        SDot = "sdot",
        Sign = "sign",
        SmoothStep = "smoothstep",
        Step = "step",
        SubgroupId = "subgroup.id",
        LaneIndex = "subgroup.local.invocation.id",
        SubgroupMaxSize = "subgroup.max.size",
        SubgroupSize = "subgroup.size",
        ThreadId = "thread.id",
        ThreadIdInGroup = "thread.id.in.group",
        UClamp = "uclamp",
        UDot = "udot",
        UnpackHalves = "unpackhalf2x16",
        WaveCountBits = "wave.active.countbits",
        WaveAll = "wave.all",
        WaveAny = "wave.any",
        WaveBallot = "wave.ballot",
        LaneCount = "wave.get.lane.count",
        WaveIsFirstLane = "wave.is.first.lane",
        WaveReadLane = "wave.readlane",
        WaveMax = "wave.reduce.max",
        WaveMin = "wave.reduce.min",
        WaveSum = "wave.reduce.sum",
        WaveUMax = "wave.reduce.umax",
        WaveUMin = "wave.reduce.umin",
        WorkgroupSize = "workgroup.size",
    }
}

const PREFIX: &str = "llvm.spv.";

impl Spv {
    pub fn of(module: &Module, function: GlobalId) -> Option<Self> {
        let name = module.global_name(function);
        if name == b"__hlsl_wave_get_lane_index" && module.is_declaration(function) {
            return Some(Self::LaneIndex);
        }
        let mut name = name.strip_prefix(PREFIX.as_bytes())?;
        loop {
            if let Some(found) = Self::from_name(name) {
                return Some(found);
            }
            name = &name[..name.iter().rposition(|&byte| byte == b'.')?];
        }
    }

    pub fn called_by(module: &Module, body: &Body, inst: InstId) -> Option<Self> {
        Self::of(module, module.callee(body, inst)?)
    }

    pub fn call(self, b: &mut Builder, result: TypeId, arguments: &[Value]) -> Value {
        let types: Vec<TypeId> = arguments.iter().map(|&it| b.type_of(it)).collect();
        let mut name = format!("{PREFIX}{}", self.name()).into_bytes();
        let handle = types.first().copied().filter(|&ty| super::is_handle(b.module, ty));
        for ty in [result].into_iter().chain(handle) {
            name.push(b'.');
            push_type_suffix(b.module, ty, &mut name);
        }
        let name = String::from_utf8_lossy(&name);
        b.call(declare_builtin(b.module, &name, result, &types, false, false), arguments).into()
    }
}
