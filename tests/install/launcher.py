"""A launcher that is not kgen's: it runs PTX through libcuda from the manifest alone, as
docs/deploying.md describes it."""

import ctypes
import itertools
import math
import operator
from ctypes import byref, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

OPS = {
    "add": operator.add,
    "mul": operator.mul,
    "floordiv": lambda a, b: a // max(b, 1),
    "mod": lambda a, b: a % max(b, 1),
    "min": min,
    "max": max,
}
# From cuda.h.
MAP_TYPES = {"UINT8": 0, "UINT16": 1, "TFLOAT32": 11}
MAX_DYNAMIC_SHARED_SIZE_BYTES, SWIZZLE_128B, L2_128B = 8, 3, 2


class Cuda:
    def __init__(self, library):
        self.library = ctypes.CDLL(library)
        context = c_void_p()
        self("cuInit", 0)
        self("cuDevicePrimaryCtxRetain", byref(context), 0)
        self("cuCtxSetCurrent", context)

    def __call__(self, name, *arguments):
        code = getattr(self.library, name)(*arguments)
        assert code == 0, f"{name} returned {code}"

    def allocate(self, size):
        address = c_uint64()
        if size:
            self("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def upload(self, data):
        address = self.allocate(len(data))
        if data:
            self("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))
        return address

    def download(self, address, size):
        data = ctypes.create_string_buffer(size)
        if size:
            self("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def copy(self, to, source, size):
        if size > 0 and to != source:
            self("cuMemcpyAsync", c_uint64(to), c_uint64(source), c_size_t(size), None)


class Launcher:
    def __init__(self, cuda, manifest, ptx, dims):
        assert manifest["format"] == 1
        self.cuda, self.manifest, self.module = cuda, manifest, c_void_p()
        cuda("cuModuleLoadData", byref(self.module), ptx)
        self.sizes = {dim["id"]: dims[dim["name"]] for dim in manifest["dims"]}
        for size in manifest["sizes"]:
            self.sizes[size["id"]] = OPS[size["op"]](self.size(size["a"]), self.size(size["b"]))
        for requirement in manifest["requirements"]:
            if self.size(requirement["not_negative"]) < 0:
                raise ValueError(requirement["message"])
        self.workspace = cuda.allocate(self.size(manifest["workspace_bytes"]))
        constants = [cuda.upload(bytes.fromhex(c["hex"])) for c in manifest["constants"]]
        self.places = {"constant": constants, "current": [], "next": []}

    def size(self, size):
        return size if isinstance(size, int) else self.sizes[size]

    def shape(self, tensor):
        return [self.size(length) for length in tensor["shape"]]

    def bytes(self, tensor):
        return math.prod(self.shape(tensor)) * -(-int(tensor["dtype"].lstrip("biuf")) // 8)

    def address(self, place):
        if place["kind"] == "workspace":
            address = self.workspace + self.size(place["offset"])
        else:
            address = self.places[place["kind"]][place["index"]]
        assert address % place["alignment"] == 0
        return address

    def tensor_map(self, about):
        room = ctypes.create_string_buffer(256)
        encoded = (ctypes.c_char * 128).from_buffer(room, -ctypes.addressof(room) % 128)
        extents, strides = ([*map(self.size, about[key])] for key in ("extents", "strides"))
        if min(extents) > 0:
            longs, words = c_uint64 * 5, c_uint32 * 5
            self.cuda(
                "cuTensorMapEncodeTiled",
                *(encoded, MAP_TYPES[about["type"]], len(extents)),
                c_uint64(self.address(about["base"]) + self.size(about["offset"])),
                *(longs(*extents), longs(*strides), words(*about["box"]), words(*[1] * 5)),
                *(0, SWIZZLE_128B, L2_128B, 0),
            )
        return encoded

    def value(self, argument):
        if argument["kind"] == "size":
            return c_int64(self.size(argument["value"]))
        if argument["kind"] == "tensor_map":
            return self.tensor_map(argument)
        return c_uint64(self.address(argument))

    def kernel(self, step):
        grid, shared, kernel = self.size(step["grid"]), step["dynamic_shared_bytes"], c_void_p()
        if grid <= 0:
            return
        self.cuda("cuModuleGetFunction", byref(kernel), self.module, step["name"].encode())
        if shared:
            self.cuda("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        values = [self.value(argument) for argument in step["arguments"]]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (grid, 1, 1, step["block"], 1, 1)
        self.cuda("cuLaunchKernel", kernel, *shape, shared, None, pointers, None)

    def loop(self, step):
        current, following = self.places["current"], self.places["next"]
        outer = len(current)
        initial, results, spares = (
            [self.address(value[key]) for value in step["carried"]]
            for key in ("initial", "result", "spare")
        )
        current += initial
        rounds = range(self.size(step["rounds"])) if step["do"] == "repeat" else itertools.count()
        for turn in rounds:
            following[outer:] = spares if turn % 2 else results
            if not self.steps(step["body"]):
                break
            current[outer:] = following[outer:]
        for value, result, last in zip(step["carried"], results, current[outer:], strict=True):
            self.cuda.copy(result, last, self.size(value["bytes"]))
        del current[outer:], following[outer:]

    def read(self, step, size):
        return int.from_bytes(self.cuda.download(self.address(step["value"]), size), "little")

    def steps(self, steps):
        """False when a test ended them."""
        for step in steps:
            match step["do"]:
                case "kernel":
                    self.kernel(step)
                case "copy":
                    to, source = self.address(step["to"]), self.address(step["from"])
                    self.cuda.copy(to, source, self.size(step["bytes"]))
                case "repeat" | "while":
                    self.loop(step)
                case "test":
                    if not self.read(step, 1):
                        return False
                case "case":
                    branches = step["body"]
                    self.steps(branches[min(self.read(step, 4), len(branches) - 1)]["body"])
                case other:
                    raise ValueError(other)
        return True

    def run(self, arguments, in_place):
        """From the arguments' bytes to the results'."""
        addresses = self.places["argument"] = [self.cuda.upload(data) for data in arguments]
        results = self.manifest["results"]
        self.places["result"] = [
            addresses[result["in_place"]]
            if in_place and "in_place" in result
            else self.cuda.allocate(self.bytes(result))
            for result in results
        ]
        self.steps(self.manifest["launches"])
        return [*map(self.cuda.download, self.places["result"], map(self.bytes, results))]
