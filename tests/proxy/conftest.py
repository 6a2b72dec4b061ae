import http.client
import json
import threading
from types import SimpleNamespace

import openai
import pytest
import uvicorn

from tests.scripted import wait_until
from think2.proxy.app import Proxy
from think2.proxy.options import ProxyOptions
from think2.proxy.running import configure, listen


class Running:
    """A proxy on a thread of this process, with the SDK pointed at it."""

    def __init__(self, options):
        self._listener = listen(options)
        self.port = self._listener.getsockname()[1]
        self.app = Proxy(options)
        self._server = uvicorn.Server(configure(self.app, options))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)
        self.sdk = openai.OpenAI(
            base_url=f"http://127.0.0.1:{self.port}/v1",
            api_key=options.serve_key or "unused",
            http_client=openai.DefaultHttpxClient(verify=False),  # loading the certificates takes longer than a test
            _strict_response_validation=True,
        )

    def chat(self, question="What is 3 + 4?", model="think2", **fields):
        messages = [{"role": "user", "content": question}] if isinstance(question, str) else question
        return self.sdk.chat.completions.create(model=model, messages=messages, **fields)

    def reply(self, *arguments, stream=False, **fields):
        """The same view of a reply, whether it was streamed or not."""
        if not stream:
            whole = self.chat(*arguments, **fields)
            [choice] = whole.choices
            said, calls = [choice.message], choice.message.tool_calls or []
            finish, usage, report = choice.finish_reason, whole.usage, whole.think2
        else:
            *chunks, last = self.chat(*arguments, stream=True, stream_options={"include_usage": True}, **fields)
            assert last.choices == []
            said = [chunk.choices[0].delta for chunk in chunks]
            calls = [call for delta in said for call in delta.tool_calls or ()]
            finish, usage, report = chunks[-1].choices[0].finish_reason, last.usage, chunks[-1].think2
        texts = {
            name: "".join(getattr(piece, name, None) or "" for piece in said)
            for name in ("content", "reasoning_content", "refusal")
        }
        calls = [call.model_dump(exclude={"index"}, exclude_none=True) for call in calls]
        return SimpleNamespace(**texts, tool_calls=calls, finish=finish, usage=usage, think2=report)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def raw(self, path="/v1/chat/completions", body=None, headers=None, method=None):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection = self.connect()
        try:
            method = method or ("GET" if body is None else "POST")
            connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers.get("Content-Type") == "application/json"
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=text, json=json.loads(text) if is_json else None
        )

    def stop(self):
        self.sdk.close()
        self._server.should_exit = True
        wait_until(lambda: not self._server.server_state.tasks)

    def join(self):
        self._thread.join()
        self._listener.close()


@pytest.fixture(scope="module")
def stopping():
    """uvicorn takes a fifth of a second to stop, which the next test need not wait for."""
    proxies = []
    yield proxies
    for proxy in proxies:
        proxy.join()


@pytest.fixture
def start(server, stopping):
    """Starts a proxy in front of the scripted server. `client` holds settings, and the rest the proxy's options."""
    running = []

    def start(client=None, **options):
        running.append(Running(ProxyOptions(client=server.settings | (client or {}), port=0, **options)))
        return running[-1]

    yield start
    for proxy in running:
        proxy.stop()
    stopping += running


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(scope="module")
def visit(chromium):
    """Opens a page of a proxy in Chromium. `page.faults` gathers script errors; `page.asked`, all URLs."""

    def visit(proxy, path, **device):
        for context in chromium.contexts:
            context.close()
        page = chromium.new_context(**device).new_page()
        page.faults, page.asked = [], []
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and page.faults.append(said.text))
        page.on("request", lambda request: page.asked.append(request.url))
        page.goto(f"http://127.0.0.1:{proxy.port}{path}")
        return page

    return visit
