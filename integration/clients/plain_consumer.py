"""An ordinary consumer, which follows the commands that ../plain_clients_test.go describes."""

import sys

import pulsar


def subscribe(
    client: pulsar.Client, topic: str, name: str, kind: str, options: str
) -> pulsar.Consumer:
    consumer_type = getattr(pulsar.ConsumerType, kind.replace("_", ""))
    if options == "declared":
        return client.subscribe(
            topic,
            name,
            consumer_type,
            batch_index_ack_enabled=True,
            properties={"filterd.batchIndexAck": "true"},
        )
    return client.subscribe(topic, name, consumer_type)


def take(consumer: pulsar.Consumer, count: int) -> str:
    payloads = []
    for _ in range(count):
        message = consumer.receive()
        payloads.append(message.data().decode())
        consumer.acknowledge(message)
    return " ".join(payloads)


def describe(consumer: pulsar.Consumer, count: int) -> str:
    descriptions = []
    for _ in range(count):
        message = consumer.receive()
        parts = [
            message.message_id(),
            sorted(message.properties().items()),
            message.partition_key(),
            repr(message.schema_version()),
            message.event_timestamp(),
            message.publish_timestamp(),
            message.data(),
        ]
        descriptions.append(" ".join(map(str, parts)))
        consumer.acknowledge(message)
    return "\t".join(descriptions)


def main() -> None:
    # The default logger writes to standard output, among the replies.
    logger = pulsar.FileLogger(pulsar.LoggerLevel.Warn, "/dev/stderr")
    client = pulsar.Client(sys.argv[1], logger=logger)
    consumers = []
    for line in sys.stdin:
        match line.split():
            case ["subscribe", topic, name, kind, options]:
                consumers.append(subscribe(client, topic, name, kind, options))
                print(flush=True)
            case ["take", count]:
                print(take(consumers[-1], int(count)), flush=True)
            case ["describe", count]:
                print(describe(consumers[-1], int(count)), flush=True)
            case _:
                sys.exit(f"unknown command: {line}")
    client.close()


if __name__ == "__main__":
    main()
