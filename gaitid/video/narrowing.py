"""Rewrite the landmark model for the middle columns of its square, which saves a third of its work.

A walker fills only those. The model is convolutions down to 8x8 cells and back up to the mask, so
it takes any width, but for its innermost layers, whose columns are padded to the full width.
Tensors are named by their numbers in the one file that `weights.py` accepts.
"""

import numpy as np

SIZE, MARGIN = 256, 48  # pixels: the square's side, and what is left out at the left and the right
_CELL = 16  # pixels, where the innermost layers begin and end
_PIXELS, _HEATMAP = 0, 298
_INTO_INNERMOST, _OUT_OF_INNERMOST, _REJOINED = 255, 274, 275
_MASK, _ABREAST = 297, 8  # the runtime makes this many channels for the cost of one
_ENLARGED = {276: 32, 278: 64, 282: 128, 290: 256}  # with the side of each


def narrowed(content: bytes) -> bytes:
    """From the model's file to one that takes (SIZE, SIZE - 2 * MARGIN) pixels."""
    import flatbuffers  # comes with the runtime
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph, width = model.subgraphs[0], SIZE - 2 * MARGIN
    makers = {operator.outputs[0]: operator for operator in graph.operators}

    def tensor(**fields: object) -> int:
        graph.tensors.append(schema.TensorT(**fields))
        return len(graph.tensors) - 1

    def stored(array: np.ndarray) -> int:
        model.buffers.append(schema.BufferT(data=array.view(np.uint8).ravel()))
        kind = getattr(schema.TensorType, array.dtype.name.upper())
        return tensor(shape=array.shape, type=kind, buffer=len(model.buffers) - 1)

    def constant(*values: object) -> int:
        return stored(np.array(values, np.int32))

    def weights(output: int, place: int) -> np.ndarray:
        halves = graph.tensors[makers[makers[output].inputs[place]].inputs[0]]
        values = model.buffers[halves.buffer].data.view(np.float16)
        return values.reshape(halves.shape).astype(np.float32)

    def replace_input(output: int, place: int, new: int) -> None:
        makers[output].inputs = inputs = list(makers[output].inputs)
        inputs[place] = new

    graph.tensors[_PIXELS].shape = [1, SIZE, width, 3]
    cells = MARGIN // _CELL  # join the padding of 2 that the next convolution needs
    replace_input(_INTO_INNERMOST, 1, constant((0, 0), (2, 2), (2 + cells, 2 + cells), (0, 0)))

    _, rows, _, channels = graph.tensors[_OUT_OF_INNERMOST].shape
    shape, slicing = [1, rows, width // _CELL, channels], schema.BuiltinOperator.SLICE
    model.operatorCodes.append(schema.OperatorCodeT(slicing, builtinCode=slicing))
    inputs = [_OUT_OF_INNERMOST, constant(0, 0, cells, 0), constant(*shape)]
    middle = tensor(shape=shape)
    cut = schema.OperatorT(len(model.operatorCodes) - 1, inputs, [middle])
    graph.operators.insert(graph.operators.index(makers[_REJOINED]), cut)
    replace_input(_REJOINED, 0, middle)
    for output, side in _ENLARGED.items():
        replace_input(output, 1, constant(side, side * width // SIZE))

    # The last layer gives neighbouring pixels as the channels of one, in the same order in memory.
    kernel, bias = weights(_MASK, 1), weights(_MASK, 2)
    shifts = [((0, 0), (0, 0), (n, _ABREAST - 1 - n), (0, 0)) for n in range(_ABREAST)]
    replace_input(_MASK, 1, stored(np.concatenate([np.pad(kernel, shift) for shift in shifts])))
    replace_input(_MASK, 2, stored(bias.repeat(_ABREAST)))
    makers[_MASK].builtinOptions.strideW = _ABREAST

    graph.operators.remove(makers[_HEATMAP])  # which nothing reads
    graph.outputs = [output for output in graph.outputs if output != _HEATMAP]
    builder = flatbuffers.Builder(2 * len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
