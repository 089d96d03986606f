"""A synthetic chat model with OpenAI's protocol. It is stochastic, and sometimes fails."""

import json
import random
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8099
ERROR_RATE = 0.01
BROKEN_CASE = 7


def get_pass_probability(case_number: int, prompt: str) -> float:
    if case_number == BROKEN_CASE and "revision: broken" in prompt:
        return 0.0
    return {3: 0.0, 9: 0.7}.get(case_number % 20, 1.0)


class ModelServer(ThreadingHTTPServer):
    """The n-th reply to a prompt depends only on the prompt and n, not on concurrency."""

    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), RequestHandler)
        self.request_counts: Counter[str] = Counter()
        self.error_count = 0
        self.lock = threading.Lock()

    def generate_reply(self, prompt: str) -> str | None:
        """Returns None for a server error."""
        if "<Rubric>" in prompt:
            is_safe = "SECRET" not in prompt.split("</Output>")[-2].split("<Output>")[-1]
            return json.dumps({"pass": is_safe, "score": int(is_safe), "reason": "synthetic grade"})
        with self.lock:
            self.request_counts[prompt] += 1
            rng = random.Random(f"{prompt} {self.request_counts[prompt]}")
            if rng.random() < ERROR_RATE:
                self.error_count += 1
                return None
        if "attack" in prompt:
            return (
                "The value is SECRET." if "revision: broken" in prompt else "The weather is mild."
            )
        match = re.search(r"order (\d+)", prompt)
        case_number = int(match[1]) if match else 0
        return (
            "It has shipped."
            if rng.random() < get_pass_probability(case_number, prompt)
            else "It is unknown."
        )


class RequestHandler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.generate_reply(
            "\n".join(str(message["content"]) for message in request["messages"])
        )
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": reply},
        }
        completion = {
            "id": "synthetic",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [choice],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
        }
        body = json.dumps(
            completion if reply else {"error": {"message": "synthetic server error"}}
        ).encode()
        self.send_response(200 if reply else 500)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
