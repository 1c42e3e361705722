package main

import "github.com/spf13/cobra"

func modelCommand() *cobra.Command {
	return &cobra.Command{Use: "model", Short: "List and describe models, and make training data"}
}
