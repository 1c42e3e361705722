"""Ordinary consumers, which follow the commands that ../exact_programs_test.go describes."""

import sys
from base64 import b64decode, b64encode
from urllib.parse import parse_qsl

import pulsar


def connect(url: str, trust_file: str | None = None) -> pulsar.Client:
    # The default logger writes to standard output, among the replies.
    logger = pulsar.FileLogger(pulsar.LoggerLevel.Warn, "/dev/stderr")
    return pulsar.Client(url, logger=logger, tls_trust_certs_file_path=trust_file)


def subscribe(client: pulsar.Client, options: dict[str, str]) -> pulsar.Consumer:
    dead_letters = options.get("deadLetterTopic")
    return client.subscribe(
        options["topic"],
        options["subscription"],
        getattr(pulsar.ConsumerType, options["kind"].replace("_", "")),
        batch_index_ack_enabled=options.get("batchIndexAck") == "true",
        properties={key: value for key, value in options.items() if "." in key},
        negative_ack_redelivery_delay_ms=10,
        dead_letter_policy=dead_letters and pulsar.ConsumerDeadLetterPolicy(1, dead_letters),
    )


def prefix_of(options: dict[str, str]) -> str | None:
    """This library names a reader's subscription only in part, as PREFIX-reader-RANDOM."""
    return options["subscription"] if options["kind"] == "NamedReader" else None


def describe(message: pulsar.Message) -> str:
    parts = [
        b64encode(message.message_id().serialize()).decode(),
        message.data().decode(),
        sorted(message.properties().items()),
        message.partition_key(),
        repr(message.schema_version()),
        message.event_timestamp(),
        message.publish_timestamp(),
    ]
    return " ".join(map(str, parts))


class Opened:
    """A consumer or a reader, and all that it has received."""

    def __init__(self, shared: pulsar.Client, options: dict[str, str]) -> None:
        url = options.get("url")
        self.client = connect(url, options.get("trustFile")) if url else shared
        self.is_open = True
        self.received: list[pulsar.Message] = []
        if options["kind"].endswith("Reader"):
            self.consumer = self.client.create_reader(
                options["topic"],
                pulsar.MessageId.earliest,
                subscription_role_prefix=prefix_of(options),
            )
            self.receive = self.consumer.read_next
        else:
            self.consumer = subscribe(self.client, options)
            self.receive = self.consumer.receive

    def poll(self, most: int) -> str:
        before = len(self.received)
        try:
            for i in range(most):
                self.received.append(self.receive(1 if i else 10))
        except pulsar.Timeout:
            pass
        return "\t".join(map(describe, self.received[before:]))

    def read_all(self) -> str:
        payloads = []
        while self.consumer.has_message_available():
            payloads.append(self.consumer.read_next().data().decode())
        return " ".join(payloads)

    def act(self, action: str, arguments: list[str]) -> None:
        match action:
            case "close":
                if self.is_open:
                    self.consumer.close()
                self.is_open = False
            case "seek":
                self.consumer.seek(pulsar.MessageId.deserialize(b64decode(arguments[0])))
            case "seek-time":
                self.consumer.seek(int(arguments[0]))
            case _:
                settle = {
                    "ack": self.consumer.acknowledge,
                    "cumulative": self.consumer.acknowledge_cumulative,
                    "nack": self.consumer.negative_acknowledge,
                }[action]
                for place in arguments:
                    settle(self.received[int(place)])


def main() -> None:
    client = connect(sys.argv[1])
    opened: list[Opened] = []
    for line in sys.stdin:
        reply = ""
        try:
            match line.split():
                case ["open", query]:
                    opened.append(Opened(client, dict(parse_qsl(query))))
                    reply = str(len(opened) - 1)
                case ["poll", consumer, most]:
                    reply = opened[int(consumer)].poll(int(most))
                case ["read-all", reader]:
                    reply = opened[int(reader)].read_all()
                case [action, consumer, *arguments]:
                    opened[int(consumer)].act(action, arguments)
        except pulsar.PulsarException as error:
            reply = f"error: {error!r}"
        print(reply, flush=True)
    client.close()


if __name__ == "__main__":
    main()
