"""Serves a model with another viewer: peer_server.py VIEWER MODEL PORT.

Runs in the peers' own environment. After the imports, prints the page's address and the time of
the call.
"""

import json
import sys
import time

HOST = "127.0.0.1"


def announce(url):
    print(json.dumps([url, time.time()]), flush=True)
    sys.stdout = sys.stderr


def netron(model, port):
    import netron

    announce(f"http://{HOST}:{port}/")
    netron.start(model, address=(HOST, port), browse=False)
    netron.wait()


def explorer(model, port):
    import model_explorer
    import model_explorer_onnx.main

    model_explorer.server._check_new_version = lambda *_: {"version": ""}  # It asks the network.
    config = model_explorer.config().add_model_from_path(model)
    announce(f"http://{HOST}:{port}/?data={config.to_url_param_value()}")
    extensions = [model_explorer_onnx.__name__]
    model_explorer.visualize_from_config(
        config, HOST, port, extensions=extensions, no_open_in_browser=True
    )


if __name__ == "__main__":
    {"netron": netron, "explorer": explorer}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
