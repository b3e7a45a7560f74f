#!/usr/bin/env python3
"""Runs a compute shader's `main` on lavapipe, and prints the 32-bit words that it writes.

The output starts as zeroes, and the input's words are read from standard input. In set 0, binding
0 is the output and 1 the input, as storage buffers; 2 is the input as a uniform buffer, and 3 the
output as a texel buffer of `uint`. The input's first 64 bytes are also the push constants.
"""

import argparse
import os
import struct
import sys
from ctypes import CDLL, Array, addressof, byref, c_char, c_uint32, c_uint64, c_void_p
from ctypes import create_string_buffer, memmove, string_at
from pathlib import Path

STORAGE_TEXELS, UNIFORM, STORAGE = 5, 6, 7
DESCRIPTORS = [STORAGE, STORAGE, UNIFORM, STORAGE_TEXELS]
COMPUTE_STAGE, COMPUTE_POINT, BUFFER_USES, R32_UINT = 0x20, 1, 0x38, 98
VULKAN_1_3, WHOLE, PUSH_BYTES = 0x403000, 2**64 - 1, 64
# VkPhysicalDeviceFeatures2, and the features of Vulkan 1.1, 1.2 and 1.3.
FEATURES = [1000059000, 49, 51, 53]


class Device:
    def __init__(self, loader: Path) -> None:
        self.library = CDLL(str(loader))
        self.kept: list[Array[c_char]] = []
        instance, physical, self.handle = c_void_p(), c_void_p(), c_void_p()
        application = self.info(0, "PIPII", 0, 0, 0, 0, VULKAN_1_3)
        self.do("CreateInstance", c_void_p(self.info(1, "IP", 0, application)), None, byref(instance))
        self.do("EnumeratePhysicalDevices", instance, byref(c_uint32(1)), byref(physical))
        features = 0
        for kind in reversed(FEATURES):
            features = self.record("IP", kind, features)
        self.library.vkGetPhysicalDeviceFeatures2(physical, c_void_p(features))
        queue = self.info(2, "IIIP", 0, 0, 1, self.record("f", 1.0))
        device = self.record("IPIIP", 3, features, 0, 1, queue)
        self.do("CreateDevice", physical, c_void_p(device), None, byref(self.handle))

    def record(self, layout: str, *fields: object) -> int:
        """The address of a C struct, whose fields after the given ones are zero."""
        packed = struct.pack(layout, *fields)
        self.kept.append(create_string_buffer(packed, len(packed) + 512))
        return addressof(self.kept[-1])

    def info(self, kind: int, layout: str, *fields: object) -> int:
        """A struct that starts with a VkStructureType and a null `pNext`."""
        return self.record(f"IP{layout}", kind, 0, *fields)

    def do(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, f"vk{name}")(*arguments):
            sys.exit(f"vk{name} failed with status {status}")

    def make(self, name: str, info: int) -> int:
        made = c_uint64()
        allocator = [] if name in ("AllocateDescriptorSets", "AllocateCommandBuffers") else [None]
        self.do(name, self.handle, c_void_p(info), *allocator, byref(made))
        return made.value

    def buffer(self, content: bytes) -> tuple[int, c_void_p]:
        """A buffer, and the address of its bytes. All of lavapipe's memory is the host's."""
        buffer = self.make("CreateBuffer", self.info(12, "IQI", 0, len(content), BUFFER_USES))
        memory = c_uint64(self.make("AllocateMemory", self.info(5, "QI", len(content) + 4096, 0)))
        self.do("BindBufferMemory", self.handle, c_uint64(buffer), memory, c_uint64(0))
        address = c_void_p()
        self.do("MapMemory", self.handle, memory, c_uint64(0), c_uint64(WHOLE), 0, byref(address))
        memmove(address, content, len(content))
        return buffer, address

    def descriptors(self, output: int, source: int) -> tuple[int, int]:
        """The layout of set 0, and the set."""
        fields = [it for at, kind in enumerate(DESCRIPTORS) for it in (at, kind, 1, COMPUTE_STAGE, 0)]
        count = len(DESCRIPTORS)
        bindings = self.record("IIIIP" * count, *fields)
        layout = self.make("CreateDescriptorSetLayout", self.info(32, "IIP", 0, count, bindings))
        sizes = self.record("II" * count, *(it for kind in DESCRIPTORS for it in (kind, 1)))
        pool = self.make("CreateDescriptorPool", self.info(33, "IIIP", 0, 1, count, sizes))
        chosen = self.make("AllocateDescriptorSets", self.info(34, "QIP", pool, 1, self.record("Q", layout)))
        view = self.record("Q", self.make("CreateBufferView", self.info(13, "IQIQQ", 0, output, R32_UINT, 0, WHOLE)))
        for at, (kind, buffer) in enumerate(zip(DESCRIPTORS, [output, source, source, output])):
            write = self.info(35, "QIIIIPPP", chosen, at, 0, 1, kind, 0, self.record("QQQ", buffer, 0, WHOLE), view)
            self.library.vkUpdateDescriptorSets(self.handle, 1, c_void_p(write), 0, None)
        return layout, chosen

    def run(self, module: bytes, source: bytes, size: int, groups: int) -> bytes:
        output, address = self.buffer(bytes(size))
        set_layout, chosen = self.descriptors(output, self.buffer(source)[0])
        push = self.record("III", COMPUTE_STAGE, 0, PUSH_BYTES)
        layout = self.make("CreatePipelineLayout", self.info(30, "IIPIP", 0, 1, self.record("Q", set_layout), 1, push))
        code = self.record(f"{len(module)}s", module)
        shader = self.make("CreateShaderModule", self.info(16, "INP", 0, len(module), code))
        stage = (18, 0, 0, COMPUTE_STAGE, shader, self.record("4s", b"main"), 0)
        info, pipeline = self.info(29, "I0PIPIIQPPQ", 0, *stage, layout), c_uint64()
        self.do("CreateComputePipelines", self.handle, c_uint64(0), 1, c_void_p(info), None, byref(pipeline))

        pool = self.make("CreateCommandPool", self.info(39, ""))
        commands = c_void_p(self.make("AllocateCommandBuffers", self.info(40, "QII", pool, 0, 1)))
        self.do("BeginCommandBuffer", commands, c_void_p(self.info(42, "")))
        self.library.vkCmdBindPipeline(commands, COMPUTE_POINT, pipeline)
        sets = byref(c_uint64(chosen))
        self.library.vkCmdBindDescriptorSets(commands, COMPUTE_POINT, c_uint64(layout), 0, 1, sets, 0, None)
        self.library.vkCmdPushConstants(commands, c_uint64(layout), COMPUTE_STAGE, 0, PUSH_BYTES, source)
        self.library.vkCmdDispatch(commands, groups, 1, 1)
        self.do("EndCommandBuffer", commands)
        queue = c_void_p()
        self.library.vkGetDeviceQueue(self.handle, 0, 0, byref(queue))
        submission = self.info(4, "IPPIP", 0, 0, 0, 1, self.record("P", commands.value))
        self.do("QueueSubmit", queue, 1, c_void_p(submission), c_uint64(0))
        self.do("QueueWaitIdle", queue)
        return string_at(address, size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("--tools", type=Path, required=True, help="what tools/install printed")
    parser.add_argument("--words", type=int, required=True, help="the length of the output")
    parser.add_argument("--groups", type=int, default=1)
    options = parser.parse_args()

    prefix = options.tools / "vulkan"
    os.environ["VK_DRIVER_FILES"] = str(prefix / f"share/vulkan/icd.d/lvp_icd.{os.uname().machine}.json")
    os.environ["VK_LOADER_LAYERS_DISABLE"] = "~all~"
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    words = [int(word) for word in sys.stdin.read().split()]
    source = struct.pack(f"<{len(words)}I", *words).ljust(PUSH_BYTES, b"\0")
    device = Device(prefix / "lib/libvulkan.so.1")
    output = device.run(options.module.read_bytes(), source, 4 * options.words, options.groups)
    print(*struct.unpack(f"<{options.words}I", output))


if __name__ == "__main__":
    main()
