# The fleet of "plant", written by fogstorm for Docker Compose and for Fogify.
version: "3.7"

services:
  "nimbus":
    image: "fogstorm:6517e07bcc3b"
    hostname: "nimbus"
    command: [/opt/fogstorm/bin/fogstorm, agent, control]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_FLEET: "gw fog"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "2", memory: 1024M}}}
  "gw":
    image: "fogstorm:6517e07bcc3b"
    hostname: "gw"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "gw"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.5", memory: 512M}}}
  "fog":
    image: "fogstorm:6517e07bcc3b"
    hostname: "fog"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "fog"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.8", memory: 512M}}}

networks:
  fogstorm: {internal: true}

# The clock speeds below give the right caps where Fogify's CPU_FREQ is this.
x-fogstorm: {cpu_freq: 2400}

x-fogify:
  nodes:
    - {name: "nimbus", capabilities: {processor: {cores: 2, clock_speed: 2400}, memory: 1024M}}
    - {name: "gw", capabilities: {processor: {cores: 1, clock_speed: 1200}, memory: 512M}}
    - {name: "fog", capabilities: {processor: {cores: 1, clock_speed: 1920}, memory: 512M}}
  networks:
    - name: fogstorm
      bidirectional: {}
      links:
        - {from_node: "gw", to_node: "fog", uplink: {latency: {delay: 10ms}}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "fog", to_node: "gw", uplink: {latency: {delay: 10ms}}, downlink: {latency: {delay: 0ms}}}
  topology:
    - {label: "nimbus", service: "nimbus", node: "nimbus", replicas: 1, networks: [fogstorm]}
    - {label: "gw", service: "gw", node: "gw", replicas: 1, networks: [fogstorm]}
    - {label: "fog", service: "fog", node: "fog", replicas: 1, networks: [fogstorm]}
