package main

import "github.com/spf13/cobra"

func routeCommand() *cobra.Command {
	return &cobra.Command{Use: "route", Short: "Act on matches: drop, forward, annotate and alert"}
}
