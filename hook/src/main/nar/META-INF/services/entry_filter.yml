name: jms
description: filterd, server-side filtering by JMS selectors
entryFilterClass: io.github.pulsarfilter.hook.JmsEntryFilter
