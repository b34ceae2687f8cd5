"""What the doubles that speak HTTP share."""

import threading


class Served:
    """Runs `self._server` on a thread for the length of a `with` block."""

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
