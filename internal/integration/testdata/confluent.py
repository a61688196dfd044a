"""Writes or reads orders with Confluent's client and serializers, over SASL and TLS.

usage: confluent.py write|read BROKER CA_FILE REGISTRY_URL AVRO|PROTOBUF TOPIC

write sends one order in each compression codec. read prints as many records, as JSON.
"""

import json
import sys
import tempfile
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka import Message as Record
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory
from google.protobuf.message import Message
from grpc_tools import protoc

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]

AVRO_ORDER = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "codec", "type": "string"},
        {"name": "price", "type": ["null", "double"]},
        {"name": "tags", "type": {"type": "array", "items": "string"}},
        {"name": "address", "type": {"type": "record", "name": "Address", "fields": [{"name": "city", "type": "string"}]}},
    ],
}

PROTOBUF_ORDER = """
syntax = "proto3";
message Order {
  int64 id = 1;
  string codec = 2;
  double price = 3;
  repeated string tags = 4;
  Address address = 5;
  message Address { string city = 1; }
}
"""


def first_message(source: str) -> type[Message]:
    """Compiles a schema with protoc."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "order.proto").write_text(source)
        if protoc.main(["protoc", f"-I{folder}", f"-o{folder}/compiled", "order.proto"]) != 0:
            sys.exit(f"protoc refuses:\n{source}")
        file = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file[0]
    return message_factory.GetMessages([file])[f"{file.package}.{file.message_type[0].name}".lstrip(".")]


def delivered(error: KafkaError | None, _: Record) -> None:
    if error:
        raise KafkaException(error)


def write(login: dict[str, str], registry: SchemaRegistryClient, avro: bool, context: SerializationContext) -> None:
    message = first_message(PROTOBUF_ORDER)
    for number, codec in enumerate(CODECS, 1):
        # The client sends a batch as it is unless compression makes it smaller.
        order = {"id": number, "codec": codec, "price": number + 0.5, "tags": ["again"] * 50, "address": {"city": "Zürich"}}
        if avro:
            value = AvroSerializer(registry, json.dumps(AVRO_ORDER))(order, context)
        else:
            value = ProtobufSerializer(message, registry)(message(**order), context)
        producer = Producer(login | {"compression.type": codec})
        producer.produce(context.topic, value, on_delivery=delivered)
        producer.flush()


def read(login: dict[str, str], registry: SchemaRegistryClient, avro: bool, context: SerializationContext) -> None:
    consumer = Consumer(login | {"group.id": context.topic, "enable.auto.commit": "false"})
    consumer.assign([TopicPartition(context.topic, 0, OFFSET_BEGINNING)])
    values = [record.value() for record in consumer.consume(len(CODECS), timeout=60)]
    consumer.close()
    if avro:
        orders = [AvroDeserializer(registry)(value, context) for value in values]
    else:
        message = first_message(registry.get_latest_version(f"{context.topic}-value").schema.schema_str)
        orders = [json_format.MessageToDict(ProtobufDeserializer(message)(value, context)) for value in values]
    for order in orders:
        print(json.dumps(order, sort_keys=True))


def main(action: str, broker: str, ca_file: str, registry_url: str, value_format: str, topic: str) -> None:
    login = {
        "bootstrap.servers": broker,
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": ca_file,
        "sasl.mechanism": "SCRAM-SHA-256",
        "sasl.username": "alice",
        "sasl.password": "alice-secret",
    }
    registry = SchemaRegistryClient({"url": registry_url})
    {"write": write, "read": read}[action](login, registry, value_format == "AVRO", SerializationContext(topic, MessageField.VALUE))


if __name__ == "__main__":
    main(*sys.argv[1:])
