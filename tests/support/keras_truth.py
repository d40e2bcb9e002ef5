"""Views of a loaded Keras model that tests compare with what Keras itself reports."""

from graphview.ir import element_count


def weights_of(model):
    inputs = (value for node in model.nodes() for value in node.inputs)
    return list(dict.fromkeys(value for value in inputs if value.role == "weight"))


def parameters_of(model):
    sizes = [element_count(value.shape) for value in weights_of(model)]
    return None if None in sizes else sum(sizes)


def links_of(graph):
    flows = ((value, node) for node in graph.nodes for value in node.inputs)
    return {(value.name, node.name) for value, node in flows if not value.is_constant}
