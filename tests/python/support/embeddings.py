"""An OpenAI-compatible embeddings endpoint on a loopback port."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def minilm():
    """all-MiniLM-L6-v2. It needs onnxruntime, tokenizers 1.x and huggingface_hub, and 90 MB."""
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    repository = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer = tokenizer.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(repository, "onnx/model.onnx"))

    def embed(text):
        ids = numpy.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, inputs)[0][0].mean(axis=0).tolist()

    return embed


class Endpoint:
    """`texts` has all that it was asked to embed. `answer` replaces its status and body."""

    def __init__(self, embed):
        self.texts, self.keys, self.answer = [], set(), None
        self.asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                endpoint.texts += texts
                endpoint.keys.add(self.headers["Authorization"])
                endpoint.asked.set()
                endpoint.may_answer.wait()
                # The order of the items is not promised.
                data = [{"index": n, "embedding": embed(text)} for n, text in enumerate(texts)][
                    ::-1
                ]
                found = 200 if self.path == "/v1/embeddings" else 404
                status, body = endpoint.answer or (found, json.dumps({"data": data}))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.may_answer.set()
        self.server.shutdown()
        self.server.server_close()
