#!/usr/bin/env python3
"""Runs a SPIR-V kernel on PoCL, and prints the 32-bit words that it writes.

The kernel takes two global buffers: the output, which starts as zeroes, and then the input, whose
words are read from standard input. PoCL is taken from the folder that `tools/install` prints.
"""

import argparse
import os
import struct
import sys
import tempfile
from contextlib import contextmanager
from ctypes import CDLL, byref, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer
from pathlib import Path
from typing import Iterator

ANY_DEVICE = 0xFFFFFFFF
READ_WRITE_FROM_HOST = 0x21
BUILD_LOG = 0x1183
# What runs a module's constructors and destructors, if it has any.
BEFORE, AFTER = b"spirv$device$init", b"spirv$device$fini"


class Runtime:
    def __init__(self, loader: Path) -> None:
        self.library = CDLL(str(loader))
        platform, self.device = c_void_p(), c_void_p()
        self.do("clGetPlatformIDs", 1, byref(platform), None)
        self.do("clGetDeviceIDs", platform, c_uint64(ANY_DEVICE), 1, byref(self.device), None)
        self.context = self.make("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = self.make("clCreateCommandQueue", self.context, self.device, c_uint64(0))

    def do(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            sys.exit(f"{name} failed with status {status}")

    def make(self, name: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.library, name), c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        if status.value:
            sys.exit(f"{name} failed with status {status.value}")
        return made

    def build(self, module: bytes) -> c_void_p:
        program = self.make("clCreateProgramWithIL", self.context, module, c_size_t(len(module)))
        if self.library.clBuildProgram(program, 1, byref(self.device), b"", None, None):
            log = create_string_buffer(1 << 16)
            self.do("clGetProgramBuildInfo", program, self.device, BUILD_LOG, c_size_t(len(log)), log, None)
            sys.exit(f"the module does not build:\n{log.value.decode(errors='replace')}")
        return program

    def buffer(self, words: list[int]) -> c_void_p:
        data = struct.pack(f"<{len(words) + 1}I", *words, 0)  # OpenCL has no empty buffers
        flags, size = c_uint64(READ_WRITE_FROM_HOST), c_size_t(len(data))
        return self.make("clCreateBuffer", self.context, flags, size, data)

    def launch(self, program: c_void_p, name: bytes, buffers: list[c_void_p], items: int, group: int) -> None:
        kernel = self.make("clCreateKernel", program, name)
        for position, buffer in enumerate(buffers):
            self.do("clSetKernelArg", kernel, position, c_size_t(8), byref(buffer))
        sizes = byref(c_size_t(items)), byref(c_size_t(group))
        self.do("clEnqueueNDRangeKernel", self.queue, kernel, 1, None, *sizes, 0, None, None)

    def read(self, buffer: c_void_p, count: int) -> tuple[int, ...]:
        data = create_string_buffer(4 * count)
        self.do("clEnqueueReadBuffer", self.queue, buffer, 1, c_size_t(0), c_size_t(len(data)), data, 0, None, None)
        return struct.unpack(f"<{count}I", data.raw)


@contextmanager
def pocl(tools: Path) -> Iterator[Runtime]:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache
        os.environ["OCL_ICD_VENDORS"] = str(tools / "pocl/lib/libpocl.so.2")
        yield Runtime(tools / "pocl/lib/libOpenCL.so.1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("kernel")
    parser.add_argument("--tools", type=Path, required=True, help="what tools/install prints")
    parser.add_argument("--words", type=int, required=True, help="the size of the output")
    parser.add_argument("--items", type=int, default=1, help="how many work-items run")
    parser.add_argument("--group", type=int, default=1, help="how many make a work-group")
    options = parser.parse_args()
    given = [int(word, 0) for word in sys.stdin.read().split()]
    module = options.module.read_bytes()
    with pocl(options.tools) as runtime:
        program = runtime.build(module)
        buffers = [runtime.buffer([0] * options.words), runtime.buffer(given)]
        if BEFORE in module:
            runtime.launch(program, BEFORE, [], 1, 1)
        runtime.launch(program, options.kernel.encode(), buffers, options.items, options.group)
        if AFTER in module:
            runtime.launch(program, AFTER, [], 1, 1)
        print(*runtime.read(buffers[0], options.words))


if __name__ == "__main__":
    main()
