"""Writes small ONNX models, and compares their imports with ONNX Runtime."""

import os
import re
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from etch_import.errors import Refusal
from etch_import.importing import import_program
from etch_import.source.header import write_header
from etch_import.source.project import write_project
from onnx import helper, numpy_helper
from support.toolchain import cores

from importer.building import compile_each, toolchain_in
from importer.data_sets import difference, run_program

BUILD = Path(os.environ["ETCH_BUILD"])
onnxruntime.set_default_logger_severity(4)


class Graph:
    """`g.Add(x, 1.0)` adds a node, and gives its output's name. Numbers become initializers."""

    def __init__(self, opset=18, seed=0, named_nodes=True):
        self.opset, self.rng, self.named_nodes = opset, np.random.default_rng(seed), named_nodes
        self.nodes, self.initializers, self.inputs, self.functions = [], [], [], []
        self.makers, self.sizes, self.outputs, self.scope = {}, [{}], [], ""

    def input(self, *shape, dtype=np.float32, name=None, make=None):
        """`make(shape)` gives its elements, and `sizes` the sets of sizes to run it at."""
        name = name or f"input{len(self.inputs)}"
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        make = make or (lambda own: self.rng.standard_normal(own) * (1 if code == 1 else 5))
        self.makers[name] = lambda sizes: np.asarray(make([sizes.get(e, e) for e in shape])).astype(
            dtype
        )
        return name

    def constant(self, data, name=None):
        data = np.asarray(data)
        data = data.astype(np.float32) if data.dtype == np.float64 else data
        self.initializers.append(
            numpy_helper.from_array(data, name or f"val_{len(self.initializers)}")
        )
        return self.initializers[-1].name

    def weight(self, *shape, name=None):
        return self.constant(self.rng.standard_normal(shape) / 2, name)

    def node(self, op, *inputs, outputs=1, **attributes):
        names = [x if isinstance(x, str) else "" if x is None else self.constant(x) for x in inputs]
        results = [f"{len(self.nodes)}{k}" for k in range(outputs)]
        given = {key: value for key, value in attributes.items() if value is not None}
        name = f"{self.scope}/{op}" if self.scope and self.named_nodes else op
        self.nodes.append(
            helper.make_node(op, names, results, f"{name}_{len(self.nodes)}", **given)
        )
        return results[0] if outputs == 1 else results

    def __getattr__(self, op):
        return lambda *inputs, **attributes: self.node(op, *inputs, **attributes)

    @contextmanager
    def inside(self, path):
        """Names nodes as TorchScript does within a module: "a.0.b" gives "/a.0/b"."""
        outer, self.scope = self.scope, "/" + re.sub(r"\.(?=\D)", "/", path)
        yield
        self.scope = outer

    def extent(self, x, axis):
        """As a vector of one element."""
        return self.Gather(self.Shape(x), [axis])

    def giving(self, *outputs, sizes=None):
        self.outputs, self.sizes = outputs, sizes or self.sizes
        return self

    def model(self):
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, outputs, self.initializers)
        domains = {node.domain for node in self.nodes} - {""}
        opsets = [
            helper.make_opsetid("", self.opset),
            *(helper.make_opsetid(d, 1) for d in domains),
        ]
        return helper.make_model(
            graph, opset_imports=opsets, functions=self.functions, ir_version=10
        )

    def data_sets(self):
        """Pairs of inputs and ONNX Runtime's outputs."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.model().SerializeToString(), options)
        feeds = [{name: make(sizes) for name, make in self.makers.items()} for sizes in self.sizes]
        return [(list(feed.values()), session.run(None, feed)) for feed in feeds]


class ImportTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="etch-import-")))
        cls.count, cls.compiler = 0, None

    @classmethod
    def toolchain(cls):
        cls.compiler = cls.compiler or toolchain_in(BUILD, cls.folder, "-O0")
        return cls.compiler

    @classmethod
    def saved(cls, model):
        """The file of a graph or a model, in a folder of its own."""
        cls.count += 1
        file = cls.folder / f"case{cls.count}/model.onnx"
        file.parent.mkdir()
        onnx.save(model.model() if isinstance(model, Graph) else model, file)
        return file

    def imported(self, model, weights="f32", sizes=None):
        """Its folder. Its struct is named after that."""
        file = model if isinstance(model, Path) else self.saved(model)
        name = file.parent.name.capitalize()
        header = write_header(import_program(file, sizes or {}), name, weights, file.name)
        write_project(header, name, file.parent, force=True)
        return file.parent

    def header(self, model, **options):
        return next(self.imported(model, **options).glob("*.hpp")).read_text()

    def refusal(self, model, sizes=None):
        with self.assertRaises(Refusal) as caught:
            self.imported(model, sizes=sizes)
        return str(caught.exception)

    def commands(self, folders):
        toolchain, step = self.toolchain(), min(40, -(-len(folders) // cores()))
        groups = [folders[k : k + step] for k in range(0, len(folders), step)]
        with ThreadPoolExecutor(cores()) as pool:
            return sum(pool.map(lambda group: compile_each(toolchain, group), groups), [])

    def assert_match(self, graphs):
        """Each of the named graphs gives what ONNX Runtime does."""
        folders = {}
        for name, graph in graphs.items():
            with self.subTest(name):
                folders[name] = self.imported(graph)
        commands = self.commands(list(folders.values()))
        for (name, folder), command in zip(folders.items(), commands, strict=True):
            with self.subTest(name):
                shown = onnx.printer.to_text(graphs[name].model().graph)[-1500:]
                self.assertNotIsInstance(command, str, shown)
                for inputs, expected in graphs[name].data_sets():
                    fault = difference(run_program(command, inputs, folder), expected)
                    self.assertFalse(fault, f"{[x.shape for x in inputs]}\n{shown}")
