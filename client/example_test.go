package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func Example() {
	if err := billOneOrder(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func billOneOrder(ctx context.Context) error {
	connection, err := client.Connect(client.Config{
		ServiceURL: "pulsar://localhost:6650", AdminURL: "http://localhost:8080", UseServerSideFiltering: true,
	})
	if err != nil {
		return err
	}
	defer connection.Close()
	session, err := connection.NewSession()
	if err != nil {
		return err
	}

	producer, err := session.NewProducer(ctx, client.Queue("orders"))
	if err != nil {
		return err
	}
	order := client.NewText("order 17", map[string]any{"region": "eu", "total": 250.0})
	if err := producer.Send(ctx, order, client.TimeToLive(time.Minute)); err != nil {
		return err
	}

	consumer, err := session.Subscribe(ctx, client.Queue("orders"), client.Selector("region = 'eu' AND total > 100"))
	if err != nil {
		return err
	}
	message, err := consumer.Receive(ctx)
	if err != nil {
		return err
	}
	fmt.Println(string(message.Body))
	return message.Ack(ctx)
}
