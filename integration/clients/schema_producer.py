"""An ordinary producer, which follows the commands that ../payload_producers_test.go describes."""

import base64
import enum
import sys
from collections.abc import Callable

import pulsar
from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import-untyped]
from pulsar import schema

SINGLES = 8
EPOCH = 1_700_000_000_000


class Unit(enum.Enum):
    CELSIUS = 0
    KELVIN = 1


class Engine(schema.Record):  # type: ignore[misc]
    temp = schema.Double()


class Part(schema.Record):  # type: ignore[misc]
    name = schema.String()


class Reading(schema.Record):  # type: ignore[misc]
    engine = Engine()
    unit = Unit
    note = schema.String()
    parts = schema.Array(Part())
    at = schema.Long()
    tags = schema.Map(schema.String())


def reading(n: int) -> Reading:
    return Reading(
        engine=Engine(temp=10.0 * n),
        unit=Unit(n % 2),
        note="note" if n % 4 else None,
        parts=[Part(name="first"), Part(name=f"p{n % 5}")],
        at=EPOCH + n,
        tags={"site": f"s{n % 3}"},
    )


def protobuf_reading(message: Callable[..., object], n: int) -> object:
    source = reading(n)
    return message(
        engine={"temp": source.engine.temp},
        unit=source.unit.name,
        note=source.note,
        parts=[{"name": part.name} for part in source.parts],
        at=source.at,
        tags=source.tags,
    )


def publish(client: pulsar.Client, topic: str, kind: str, descriptors: bytes) -> None:
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    message = message_factory.GetMessages(files)["clients.Reading"]
    kinds: dict[str, tuple[object, Callable[[int], object]]] = {
        "json": (schema.JsonSchema(Reading), reading),
        "avro": (schema.AvroSchema(Reading), reading),
        "native": (schema.ProtobufNativeSchema(message), lambda n: protobuf_reading(message, n)),
        "string": (schema.StringSchema(), lambda n: f"v{n}"),
    }
    topic_schema, value = kinds[kind]
    for first in (0, SINGLES):
        producer = client.create_producer(
            topic,
            schema=topic_schema,
            batching_enabled=first > 0,
            batching_max_publish_delay_ms=60_000,
        )
        for n in range(first, first + SINGLES):
            producer.send_async(value(n), None, properties={"n": str(n)})
        producer.flush()
        producer.close()


def main() -> None:
    # The default logger writes to standard output, among the replies.
    logger = pulsar.FileLogger(pulsar.LoggerLevel.Warn, "/dev/stderr")
    client = pulsar.Client(sys.argv[1], logger=logger)
    for line in sys.stdin:
        topic, kind, descriptors = line.split()
        publish(client, topic, kind, base64.b64decode(descriptors))
        print(flush=True)
    client.close()


if __name__ == "__main__":
    main()
