package jms

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"
)

// DefaultPriority is the priority of a message that states none.
const DefaultPriority = 4

// MaxPriority is the most urgent.
const MaxPriority = 9

// ReadPriority gives the default for text that is no priority.
func ReadPriority(text string) int {
	if n, ok := parseLong(text); ok && 0 <= n && n <= 9 {
		return int(n)
	}
	return DefaultPriority
}

// ReadPersistent reads a delivery mode. Text that is no number means persistent.
func ReadPersistent(text string) bool {
	n, ok := parseLong(text)
	return !ok || n == 2
}

// ReadTime reads milliseconds since the Unix epoch, or gives fallback.
func ReadTime(text string, fallback int64) int64 {
	if n, ok := parseLong(text); ok {
		return n
	}
	return fallback
}

// AppendCorrelationID decodes a correlation id from Base64. A plain id such as
// "order123" is valid Base64 too, so the decoding counts only if it gives text.
func AppendCorrelationID(dst, stored []byte) []byte {
	decoded, err := AppendBase64Decoded(dst, stored)
	if err == nil && utf8.Valid(decoded[len(dst):]) {
		return decoded
	}
	return append(decoded[:len(dst)], stored...)
}

// AppendBase64Decoded decodes standard Base64, with or without its padding.
func AppendBase64Decoded(dst, encoded []byte) ([]byte, error) {
	if len(encoded)%4 != 0 {
		return base64.RawStdEncoding.AppendDecode(dst, encoded)
	}
	return base64.StdEncoding.AppendDecode(dst, encoded)
}

// Partition returns the partition that a topic's name ends in, or -1.
func Partition(topic string) int {
	const infix = "-partition-"
	if at := strings.LastIndex(topic, infix); at >= 0 {
		if n, err := strconv.ParseUint(topic[at+len(infix):], 10, 31); err == nil {
			return int(n)
		}
	}
	return -1
}

// WithoutPartition returns the topic that a partition belongs to, or the name unchanged.
func WithoutPartition(topic string) string {
	if Partition(topic) < 0 {
		return topic
	}
	return topic[:strings.LastIndex(topic, "-partition-")]
}

// AppendMessageID spells the id of a message that carries none.
func AppendMessageID(dst []byte, ledger, entry int64, partition, index int, indexed bool) []byte {
	dst = strconv.AppendInt(append(dst, "ID:"...), ledger, 10)
	dst = strconv.AppendInt(append(dst, ':'), entry, 10)
	dst = strconv.AppendInt(append(dst, ':'), int64(partition), 10)
	if indexed {
		dst = strconv.AppendInt(append(dst, ':'), int64(index), 10)
	}
	return dst
}

// Tenant returns the first segment of a topic's path. Pulsar puts a bare name under "public".
func Tenant(topic string) string {
	if scheme, path, found := strings.Cut(topic, "://"); found && !strings.Contains(scheme, "/") {
		topic = path
	}
	if tenant, _, found := strings.Cut(topic, "/"); found {
		return tenant
	}
	return "public"
}

// PartitionName gives the name of one of a topic's partitions.
func PartitionName(topic string, number int) string {
	return topic + "-partition-" + strconv.Itoa(number)
}

// IsPersistent takes a topic's full name.
func IsPersistent(topic string) bool { return strings.HasPrefix(topic, "persistent://") }
