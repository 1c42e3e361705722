package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// These examples need a broker, so the integration tests run them, and check what each says that it prints.

var local = client.Config{ServiceURL: "pulsar://localhost:6650", AdminURL: "http://localhost:8080", ClientID: "shop", UseServerSideFiltering: true}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession())

	producer := must(session.NewProducer(ctx, client.Queue("orders")))
	check(producer.Send(ctx, client.NewText("order 16", map[string]any{"region": "us", "total": 900.0})))
	check(producer.Send(ctx, client.NewText("order 17", map[string]any{"region": "eu", "total": 250.0}), client.TimeToLive(time.Minute)))

	consumer := must(session.Subscribe(ctx, client.Queue("orders"), client.Selector("region = 'eu' AND total > 100")))
	message := must(consumer.Receive(ctx))
	fmt.Println(must(message.Text()))
	check(message.Ack(ctx))
	// Prints: order 17
}

func ExampleDurable() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession(client.AutoAck))
	prices := client.Topic("prices")

	check(must(session.Subscribe(ctx, prices, client.Durable("ticker"))).Close())
	check(must(session.NewProducer(ctx, prices)).Send(ctx, client.NewText("tea 4.20", nil)))

	consumer := must(session.Subscribe(ctx, prices, client.Durable("ticker")))
	fmt.Println(must(must(consumer.Receive(ctx)).Text()))
	check(consumer.Close())
	check(session.Unsubscribe(ctx, prices, "ticker"))
	// Prints: tea 4.20
}

func ExampleProducer_SendAsync() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession())

	producer := must(session.NewProducer(ctx, client.Topic("clicks"), client.Compression(client.LZ4)))
	outcomes := make(chan error, 100)
	for i := range cap(outcomes) {
		producer.SendAsync(ctx, client.NewText("reading", map[string]any{"serial": i}), func(err error) { outcomes <- err })
	}
	for range cap(outcomes) {
		check(<-outcomes)
	}
	fmt.Println("all are stored")
	// Prints: all are stored
}

func ExampleConsumer_Listen() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession(client.AutoAck))
	check(must(session.NewProducer(ctx, client.Queue("jobs"))).Send(ctx, client.NewText("resize", nil)))

	consumer := must(session.Subscribe(ctx, client.Queue("jobs"),
		client.RedeliveryBackoff(200*time.Millisecond, time.Minute, 2), client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 5})))
	err := consumer.Listen(ctx, func(_ context.Context, job *client.Message) error {
		fmt.Println("attempt", job.DeliveryCount)
		if !job.Redelivered() {
			return errors.New("the disk is full") // so the job comes again
		}
		stop()
		return nil
	})
	fmt.Println(err)
	// Prints:
	// attempt 1
	// attempt 2
	// context canceled
}

func ExampleSession_Commit() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession(client.Transacted))

	producer := must(session.NewProducer(ctx, client.Queue("invoices")))
	check(producer.Send(ctx, client.NewText("draft", nil)))
	check(session.Rollback(ctx))
	check(producer.Send(ctx, client.NewText("final", nil)))
	check(session.Commit(ctx))

	for invoice, err := range must(session.Subscribe(ctx, client.Queue("invoices"))).Messages(ctx) {
		check(err)
		fmt.Println(must(invoice.Text()))
		check(session.Commit(ctx))
		break
	}
	// Prints: final
}

func ExampleSession_Browse() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession())
	producer := must(session.NewProducer(ctx, client.Queue("tickets")))
	check(producer.Send(ctx, client.NewText("a typo", nil)))
	check(producer.Send(ctx, client.NewText("an outage", nil), client.Priority(9)))

	for ticket, err := range session.Browse(ctx, client.Queue("tickets"), client.Selector("JMSPriority > 4")) {
		check(err)
		fmt.Println(must(ticket.Text()))
	}
	// Prints: an outage
}

func ExampleRequestor() {
	ctx := context.Background()
	connection := must(client.Connect(local))
	defer connection.Close()
	session := must(connection.NewSession(client.AutoAck))

	requests := must(session.Subscribe(ctx, client.Queue("shout")))
	go func() {
		check(requests.Listen(ctx, func(ctx context.Context, request *client.Message) error {
			return session.Reply(ctx, request, client.NewText(strings.ToUpper(string(request.Body)), nil))
		}))
	}()

	requestor := must(session.NewRequestor(ctx, client.Queue("shout")))
	reply := must(requestor.Request(ctx, client.NewText("hello", nil)))
	fmt.Println(must(reply.Text()))
	// Prints: HELLO
}
