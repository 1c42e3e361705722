# Every key of the first release. Never edit this file: later releases must load it as it is.
targets:
  remote:
    pulsar: pulsar+ssl://remote.example:6651
    token: {file: token}
    tls: {trust: ca.pem, cert: cert.pem, key: key.pem}
  hook:
    http: https://hook.example/sites/${site}
    headers:
      X-Key: ${{key}}
      X-Secret: {env: HOOK_SECRET}
    token: {env: HOOK_TOKEN}
    tls: {trust: ca.pem}
  hidden:
    http: {env: HIDDEN_URL}
    username: router
    password: {file: password}
  plant:
    mqtt: mqtts://plant.example:8883
    username: router
    password: {env: PLANT_PASSWORD}
    tls: {trust: ca.pem}
  oncall:
    alertmanager: https://oncall.example
    headers: {X-Scope: plant}
    token: {file: token}
    tls: {trust: ca.pem}
  standby:
    alertmanager: http://standby.example:9093
    username: router
    password: {file: password}

routes:
  - name: sensors
    from: acme/plant/readings
    subscription: router
    position: earliest
    share: keys
    batchBy: keys
    retry: {attempts: 3, first: 1s, longest: 1m}
    deadLetters: acme/plant/failed
    rules:
      - when: temp IS NULL
        drop: true
      - annotate:
          fahrenheit: temp * 1.8 + 32
          level: "'high'"
          raw: null
      - when: fahrenheit > 185
        forward:
          - hot
          - {to: local, topic: persistent://acme/plant/hot}
          - {to: remote, topic: acme/copies/hot}
          - {to: hook}
          - {to: hidden}
          - to: plant
            topic: alarms/${site}
        alert:
          name: Overheating
          labels:
            site: ${site}
          summary: Sensor ${{key}} reads ${fahrenheit} F
          to: oncall
          every: 5m
        drop: false
    unmatched:
      annotate: {seen: TRUE}
      forward: normal
      alert: {name: Unmatched, to: standby}
  - name: orders
    from: orders
    position: latest
    share: partitions
    batchBy: none
    rules:
      when: total > 100
      alert: Large
    unmatched: drop
