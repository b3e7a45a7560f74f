#![no_main]

use spv_translate_fuzz::{pipeline, target, tokens};

target!(pipeline::ir, tokens::mutate);
