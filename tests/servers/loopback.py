import socket
import threading
from contextlib import ExitStack, contextmanager

import uvicorn


@contextmanager
def listening():
    """An address on loopback, and a function that serves an ASGI application there in a thread."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stopping:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def serve(app):
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, interface="asgi3"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stopping.callback(thread.join)
            stopping.callback(setattr, server, "should_exit", True)

        yield f"http://127.0.0.1:{listener.getsockname()[1]}", serve
