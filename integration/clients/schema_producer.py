"""An ordinary producer, which follows the commands that ../payload_producers_test.go describes."""

import enum
import sys

import pulsar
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


def publish(client: pulsar.Client, topic: str, kind: str) -> None:
    for first in (0, SINGLES):
        producer = client.create_producer(
            topic,
            schema={
                "json": schema.JsonSchema(Reading),
                "avro": schema.AvroSchema(Reading),
                "string": schema.StringSchema(),
            }[kind],
            batching_enabled=first > 0,
            batching_max_publish_delay_ms=60_000,
        )
        for n in range(first, first + SINGLES):
            value = f"v{n}" if kind == "string" else reading(n)
            producer.send_async(value, None, properties={"n": str(n)})
        producer.flush()
        producer.close()


def main() -> None:
    # The default logger writes to standard output, among the replies.
    logger = pulsar.FileLogger(pulsar.LoggerLevel.Warn, "/dev/stderr")
    client = pulsar.Client(sys.argv[1], logger=logger)
    for line in sys.stdin:
        topic, kind = line.split()
        publish(client, topic, kind)
        print(flush=True)
    client.close()


if __name__ == "__main__":
    main()
