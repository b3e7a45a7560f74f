//! The rows of builtins that test, load, store and convert data.

use super::Arg::*;
use super::{Choice, DEVICE, LANES, Outcome, Rows, SUB_GROUP, WORK_GROUP};
use crate::mapping::friendly::ROUNDING_MODES;
use crate::spirv::spec::{Op, OpenclStd100Op as Cl, StorageClass};

impl<F: Fn(&[&'static str], Choice) -> bool> Rows<F> {
    pub(super) fn data(&mut self) {
        let tests = [
            ("isnan", Op::IsNan),
            ("isinf", Op::IsInf),
            ("isfinite", Op::IsFinite),
            ("isnormal", Op::IsNormal),
            ("signbit", Op::SignBitSet),
        ];
        for (name, op) in tests {
            self.giving(&[name], op, &[P(0)], Outcome::Truth);
        }
        let comparisons = [
            ("isequal", Op::FOrdEqual),
            ("isnotequal", Op::FUnordNotEqual),
            ("isgreater", Op::FOrdGreaterThan),
            ("isgreaterequal", Op::FOrdGreaterThanEqual),
            ("isless", Op::FOrdLessThan),
            ("islessequal", Op::FOrdLessThanEqual),
            ("islessgreater", Op::FOrdNotEqual),
            ("isordered", Op::Ordered),
            ("isunordered", Op::Unordered),
        ];
        for (name, op) in comparisons {
            self.giving(&[name], op, &[P(0), P(1)], Outcome::Truth);
        }

        self.add(&["vload", LANES], Cl::vloadn, &[Unsigned(0), Input(1), Lanes]);
        self.add(&["vstore", LANES], Cl::vstoren, &[P(0), Unsigned(1), P(2)]);
        for (load, op) in [("vload_half", Cl::vload_halfn), ("vloada_half", Cl::vloada_halfn)] {
            self.add(&[load], Cl::vload_half, &[Unsigned(0), Input(1)]);
            self.add(&[load, LANES], op, &[Unsigned(0), Input(1), Lanes]);
        }
        let stores = [
            ("vstore_half", "", Cl::vstore_half, Cl::vstore_half_r),
            ("vstorea_half", "", Cl::vstore_half, Cl::vstore_half_r),
            ("vstore_half", LANES, Cl::vstore_halfn, Cl::vstore_halfn_r),
            ("vstorea_half", LANES, Cl::vstorea_halfn, Cl::vstorea_halfn_r),
        ];
        for (store, lanes, plain, rounded) in stores {
            self.add(&[store, lanes], plain, &[P(0), Unsigned(1), P(2)]);
            for (suffix, mode) in ROUNDING_MODES {
                self.add(
                    &[store, lanes, "_", suffix],
                    rounded,
                    &[P(0), Unsigned(1), P(2), Is(mode as u32)],
                );
            }
        }
        self.add(&["prefetch"], Cl::prefetch, &[Input(0), Unsigned(1)]);
        self.add(&["prefetch"], Op::UntypedPrefetchKHR, &[Input(0), Unsigned(1)]);

        self.add(&["bitfield_insert"], Op::BitFieldInsert, &[P(0), P(1), Unsigned(2), Unsigned(3)]);
        self.add(
            &["bitfield_extract_signed"],
            Op::BitFieldSExtract,
            &[P(0), Unsigned(1), Unsigned(2)],
        );
        self.add(
            &["bitfield_extract_unsigned"],
            Op::BitFieldUExtract,
            &[P(0), Unsigned(1), Unsigned(2)],
        );
        self.add(&["bit_reverse"], Op::BitReverse, &[P(0)]);
        let packed = [
            ("ss_int", Op::SDot, Op::SDotAccSat),
            ("uu_uint", Op::UDot, Op::UDotAccSat),
            ("su_int", Op::SUDot, Op::SUDotAccSat),
            ("us_int", Op::SUDot, Op::SUDotAccSat),
        ];
        for (signs, plain, saturating) in packed {
            let [first, second] = if signs == "us_int" {
                [Unsigned(1), Unsigned(0)]
            } else {
                [Unsigned(0), Unsigned(1)]
            };
            self.add(&["dot_4x8packed_", signs], plain, &[first, second, Is(0)]);
            self.add(
                &["dot_acc_sat_4x8packed_", signs],
                saturating,
                &[first, second, if signs == "uu_uint" { Unsigned(2) } else { Signed(2) }, Is(0)],
            );
        }
        for (scope, number) in
            [("device", DEVICE), ("work_group", WORK_GROUP), ("sub_group", SUB_GROUP)]
        {
            self.add(&["clock_read_", scope], Op::ReadClockKHR, &[Is(number)]);
            self.add(&["clock_read_hilo_", scope], Op::ReadClockKHR, &[Is(number)]);
        }
        let spaces = [
            ("__to_global", StorageClass::CrossWorkgroup),
            ("__to_local", StorageClass::Workgroup),
            ("__to_private", StorageClass::Function),
        ];
        for (name, class) in spaces {
            self.add(&[name], Op::GenericCastToPtrExplicit, &[P(0), Is(class as u32)]);
        }
        self.giving(&["get_fence"], Op::GenericPtrMemSemantics, &[P(0)], Outcome::FenceFlags);
    }
}
