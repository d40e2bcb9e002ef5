import re


def read_metadata(proto):
    return {}


class Scopes:
    def __init__(self, classes):
        pass

    def of(self, proto, name, is_call):
        for e in proto.metadata_props:
            if e.key == "pkg.torch.onnx.name_scopes":
                paths = [p for p in re.findall(r"'([^']*)'", e.value)[:-1] if p]
                return tuple(p.removeprefix(q + ".") for q, p in zip(["", *paths], paths))
        return tuple(filter(None, name.split("/")[:-1]))
