package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// starlightDriver is starlight/Driver.java. All tests share one, which ends when this process closes its input.
var starlightDriver *driverProcess

type driverProcess struct {
	command  *exec.Cmd
	commands *json.Encoder
	replies  *json.Decoder
	log      strings.Builder
}

// javaMessage is a message as Starlight's JMS API shows it. Values are spelt by [javaValue], and destinations by [javaName].
type javaMessage struct {
	BodyType client.BodyType `json:"bodyType"`
	// Values are a stream's, or the one of a text, bytes or object message. An object is a BigDecimal, given as a string.
	Values        []string          `json:"values,omitempty"`
	Entries       map[string]string `json:"entries,omitempty"`
	Properties    map[string]string `json:"properties,omitempty"`
	CorrelationID []byte            `json:"correlationId"`
	Type          string            `json:"type,omitempty"`
	ReplyTo       string            `json:"replyTo,omitempty"`

	// Sending ignores these.
	ID           string `json:"id"`
	Priority     int    `json:"priority"`
	DeliveryMode int    `json:"deliveryMode"`
	Timestamp    int64  `json:"timestamp"`
	Expiration   int64  `json:"expiration"`
	DeliveryTime int64  `json:"deliveryTime"`
	Redelivered  bool   `json:"redelivered"`
}

// javaOptions holds Starlight's configuration, or fields of the driver's Command.
type javaOptions = map[string]any

// javaValue spells a value as Values.java does.
func javaValue(value any) string {
	switch v := value.(type) {
	case nil:
		return "null:"
	case []byte:
		return fmt.Sprintf("byte[]:%x", v)
	case float32:
		if v != v {
			return "Float:2143289344" // Java's one NaN
		}
		return fmt.Sprint("Float:", int32(math.Float32bits(v)))
	case float64:
		if v != v {
			return "Double:9221120237041090560"
		}
		return fmt.Sprint("Double:", int64(math.Float64bits(v)))
	}
	classes := map[string]string{
		"string": "String", "bool": "Boolean", "int8": "Byte", "int16": "Short", "int32": "Integer", "int64": "Long", "client.Char": "Character",
	}
	return fmt.Sprintf("%s:%v", classes[fmt.Sprintf("%T", value)], value)
}

func javaValues(values ...any) (spelt []string) {
	for _, value := range values {
		spelt = append(spelt, javaValue(value))
	}
	return spelt
}

func javaEntries(values map[string]any) map[string]string {
	spelt := map[string]string{}
	for key, value := range values {
		spelt[key] = javaValue(value)
	}
	return spelt
}

func javaName(destination client.Destination) string {
	if destination.IsQueue() {
		return "queue " + destination.Name()
	}
	return "topic " + destination.Name()
}

func javaText(text string, properties map[string]any) javaMessage {
	return javaMessage{BodyType: client.TextBody, Values: javaValues(text), Properties: javaEntries(properties)}
}

func (s *scene) startStarlight() *driverProcess {
	s.Helper()
	brokerJars, err := os.ReadFile(s.built("broker.classpath"))
	s.check(err)
	classPath := strings.Join([]string{s.built("starlight/classes"), s.built("starlight/jars") + "/*", string(brokerJars)}, string(os.PathListSeparator))
	d := &driverProcess{command: exec.Command("java", "-Xmx192m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath, "starlight.Driver")}
	d.command.Stderr = &d.log
	commands, err := d.command.StdinPipe()
	s.check(err)
	replies, err := d.command.StdoutPipe()
	s.check(err)
	s.check(d.command.Start())
	d.commands, d.replies = json.NewEncoder(commands), json.NewDecoder(replies)
	return d
}

// starlightSession is a connection of Starlight's Java client, with one session that acknowledges automatically.
type starlightSession struct {
	*scene
	driver *driverProcess
	number int
}

// starlight connects the Java client to the shared broker until the test ends.
func (s *scene) starlight(config javaOptions) *starlightSession {
	s.Helper()
	if starlightDriver == nil {
		starlightDriver = s.startStarlight()
	}
	java := &starlightSession{scene: s, driver: starlightDriver}
	all := javaOptions{"webServiceUrl": cluster.Admin.URL, "brokerServiceUrl": cluster.ServiceURL, "jms.clientId": fmt.Sprint("java", topicCount)}
	maps.Copy(all, config)
	java.ask("connect", javaOptions{"config": all}, nil, &java.number)
	s.Cleanup(func() {
		if starlightDriver == java.driver {
			java.ask("close", nil, nil, new(bool))
		}
	})
	return java
}

func (j *starlightSession) ask(action string, arguments, options javaOptions, result any) {
	j.Helper()
	command := javaOptions{"action": action, "session": j.number}
	maps.Copy(command, arguments)
	maps.Copy(command, options)
	kill := func() { _ = j.driver.command.Process.Kill() } // it may have ended
	defer context.AfterFunc(j.ctx, kill)()
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	if err := errors.Join(j.driver.commands.Encode(command), j.driver.replies.Decode(&reply)); err != nil {
		kill()
		starlightDriver = nil
		err = errors.Join(err, j.driver.command.Wait(), j.ctx.Err())
		j.Fatalf("Starlight, %s: %v\n%s", action, err, &j.driver.log)
	}
	if reply.Error != "" {
		j.Fatalf("Starlight, %s: %s", action, reply.Error)
	}
}

// send returns the headers that each message was given.
func (j *starlightSession) send(to client.Destination, options javaOptions, messages ...javaMessage) (sent []javaMessage) {
	j.Helper()
	j.ask("send", javaOptions{"destination": javaName(to), "messages": messages}, options, &sent)
	return sent
}

func (j *starlightSession) temporaryQueue() client.Destination {
	j.Helper()
	var name string
	j.ask("temporaryQueue", nil, nil, &name)
	return destinationOf(name)
}

func destinationOf(javaName string) client.Destination {
	if name, isQueue := strings.CutPrefix(javaName, "queue "); isQueue {
		return client.Queue(name)
	}
	return client.Topic(strings.TrimPrefix(javaName, "topic "))
}

type starlightConsumer struct {
	session *starlightSession
	number  int
}

func (j *starlightSession) subscribe(to client.Destination, options javaOptions) *starlightConsumer {
	j.Helper()
	consumer := &starlightConsumer{session: j}
	j.ask("subscribe", javaOptions{"destination": javaName(to)}, options, &consumer.number)
	return consumer
}

const starlightPatience = 20 * time.Second

func (c *starlightConsumer) receive(count int) (messages []javaMessage) {
	c.session.Helper()
	c.session.ask("receive", javaOptions{"consumer": c.number, "count": count, "waitMillis": starlightPatience.Milliseconds()}, nil, &messages)
	if len(messages) < count {
		c.session.Fatalf("Starlight received %d of %d messages: %.1000s", len(messages), count, fmt.Sprint(messages))
	}
	return messages
}

// take receives text messages that hold their numbers.
func (c *starlightConsumer) take(count int) (numbers []int) {
	c.session.Helper()
	for _, message := range c.receive(count) {
		var number int
		_, err := fmt.Sscanf(message.Values[0], "String:%d", &number)
		c.session.check(err)
		numbers = append(numbers, number)
	}
	return numbers
}

// javaBatching makes Starlight send each so many asynchronous messages as one batch.
func javaBatching(size int, compression string) javaOptions {
	const hourMicros = 3_600_000_000
	return javaOptions{"producerConfig": javaOptions{
		"batchingEnabled": size > 1, "batchingMaxMessages": size, "batchingMaxBytes": 1 << 20, "batchingMaxPublishDelayMicros": hourMicros, "compressionType": compression,
	}}
}

var javaAsync = javaOptions{"async": true}
