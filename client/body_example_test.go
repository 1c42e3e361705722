package client_test

import (
	"fmt"
	"log"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func ExampleNewMap() {
	order, err := client.NewMap(map[string]any{"item": "tea", "count": int32(3), "grade": client.Char('A')}, map[string]any{"region": "eu"})
	if err != nil {
		log.Fatal(err)
	}

	values, err := order.Map() // as its receiver would
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of %s, grade %c\n", values["count"], values["item"], values["grade"])
	// Output: 3 of tea, grade A
}

func ExampleNewStream() {
	reading, err := client.NewStream([]any{"boiler", float32(71.5), nil, 12}, nil)
	if err != nil {
		log.Fatal(err)
	}

	values, err := reading.Stream()
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range values {
		fmt.Printf("%T %[1]v\n", value)
	}
	// Output:
	// string boiler
	// float32 71.5
	// <nil> <nil>
	// int64 12
}

// An object passes through Go as the bytes that Java wrote.
func ExampleNewObject() {
	serialised := []byte("\xac\xed\x00\x05t\x00\x02hi") // the Body of a received object message
	forwarded := client.NewObject(serialised, map[string]any{"audited": true})
	fmt.Println(forwarded.BodyType, len(forwarded.Body))
	// Output: object 9
}

func ExampleMessage_Text() {
	for _, msg := range []*client.Message{client.NewText("héllo", nil), client.NewBytes([]byte{1, 2}, nil)} {
		if text, err := msg.Text(); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(text)
		}
	}
	// Output:
	// héllo
	// client: the message's BodyType is "bytes", not "text"; Message.Body has the bytes
}
