from starlette.responses import Response

from tests.doubles.scripted import Scripted

SECRET = "whsec_" + "c2VjcmV0IQ" * 4


class WebhookDouble(Scripted):
    def reset(self):
        super().reset()
        self.received = []

    def respond(self, path, body):
        self.received.append(body)
        return Response(status_code=204)
