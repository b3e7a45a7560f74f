#![no_main]

use spv_translate_fuzz::{pipeline, target, words};

target!(pipeline::spirv, words::mutate);
