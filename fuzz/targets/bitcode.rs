#![no_main]

use spv_translate_fuzz::{pipeline, records, target};

target!(pipeline::ir, records::mutate);
