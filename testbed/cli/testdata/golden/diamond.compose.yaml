# The fleet of "diamond", written by fogstorm for Docker Compose and for Fogify.
version: "3.7"

services:
  "nimbus":
    image: "fogstorm:latest"
    hostname: "nimbus"
    command: [/opt/fogstorm/bin/fogstorm, agent, control]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_FLEET: "gw-1 gw-2 gw-3 gw-4 plant-1 plant-2 town-1 town-2 region cloud"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "2", memory: 1024M}}}
  "gw-1":
    image: "fogstorm:latest"
    hostname: "gw-1"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "gw-1"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.2", memory: 384M}}}
  "gw-2":
    image: "fogstorm:latest"
    hostname: "gw-2"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "gw-2"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.2", memory: 384M}}}
  "gw-3":
    image: "fogstorm:latest"
    hostname: "gw-3"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "gw-3"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.2", memory: 384M}}}
  "gw-4":
    image: "fogstorm:latest"
    hostname: "gw-4"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "gw-4"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.2", memory: 384M}}}
  "plant-1":
    image: "fogstorm:latest"
    hostname: "plant-1"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "plant-1"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.3", memory: 512M}}}
  "plant-2":
    image: "fogstorm:latest"
    hostname: "plant-2"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "plant-2"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.3", memory: 512M}}}
  "town-1":
    image: "fogstorm:latest"
    hostname: "town-1"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "town-1"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.3", memory: 640M}}}
  "town-2":
    image: "fogstorm:latest"
    hostname: "town-2"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "town-2"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.3", memory: 640M}}}
  "region":
    image: "fogstorm:latest"
    hostname: "region"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "region"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "0.4", memory: 512M}}}
  "cloud":
    image: "fogstorm:latest"
    hostname: "cloud"
    command: [/opt/fogstorm/bin/fogstorm, agent, device]
    init: true
    dns: 127.0.0.1
    environment:
      FOGSTORM_DEVICE: "cloud"
      FOGSTORM_NIMBUS: "nimbus"
    networks: [fogstorm]
    deploy: {resources: {limits: {cpus: "1", memory: 2048M}}}

networks:
  fogstorm: {internal: true}

# The clock speeds below give the right caps where Fogify's CPU_FREQ is this.
x-fogstorm: {cpu_freq: 2400}

x-fogify:
  nodes:
    - {name: "nimbus", capabilities: {processor: {cores: 2, clock_speed: 2400}, memory: 1024M}}
    - {name: "gw-1", capabilities: {processor: {cores: 1, clock_speed: 480}, memory: 384M}}
    - {name: "gw-2", capabilities: {processor: {cores: 1, clock_speed: 480}, memory: 384M}}
    - {name: "gw-3", capabilities: {processor: {cores: 1, clock_speed: 480}, memory: 384M}}
    - {name: "gw-4", capabilities: {processor: {cores: 1, clock_speed: 480}, memory: 384M}}
    - {name: "plant-1", capabilities: {processor: {cores: 1, clock_speed: 720}, memory: 512M}}
    - {name: "plant-2", capabilities: {processor: {cores: 1, clock_speed: 720}, memory: 512M}}
    - {name: "town-1", capabilities: {processor: {cores: 1, clock_speed: 720}, memory: 640M}}
    - {name: "town-2", capabilities: {processor: {cores: 1, clock_speed: 720}, memory: 640M}}
    - {name: "region", capabilities: {processor: {cores: 1, clock_speed: 960}, memory: 512M}}
    - {name: "cloud", capabilities: {processor: {cores: 1, clock_speed: 2400}, memory: 2048M}}
  networks:
    - name: fogstorm
      bidirectional: {}
      links:
        - {from_node: "gw-1", to_node: "gw-2", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "gw-3", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "gw-4", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "plant-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "plant-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "town-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "town-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "region", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-1", to_node: "cloud", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "gw-1", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "gw-3", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "gw-4", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "plant-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "plant-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "town-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "town-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "region", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-2", to_node: "cloud", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "gw-1", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "gw-2", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "gw-4", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "plant-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "plant-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "town-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "town-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "region", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-3", to_node: "cloud", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "gw-1", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "gw-2", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "gw-3", uplink: {latency: {delay: 6ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "plant-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "plant-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "town-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "town-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "region", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "gw-4", to_node: "cloud", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "gw-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "gw-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "gw-3", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "gw-4", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "plant-2", uplink: {latency: {delay: 2ms, deviation: 0.2ms}, bandwidth: 90Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "town-1", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "town-2", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "region", uplink: {latency: {delay: 20ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-1", to_node: "cloud", uplink: {latency: {delay: 50ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "gw-1", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "gw-2", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "gw-3", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "gw-4", uplink: {latency: {delay: 4ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "plant-1", uplink: {latency: {delay: 2ms, deviation: 0.2ms}, bandwidth: 90Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "town-1", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "town-2", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "region", uplink: {latency: {delay: 20ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "plant-2", to_node: "cloud", uplink: {latency: {delay: 50ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "gw-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "gw-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "gw-3", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "gw-4", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "plant-1", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "plant-2", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "town-2", uplink: {latency: {delay: 3ms, deviation: 0.3ms}, bandwidth: 90Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "region", uplink: {latency: {delay: 12ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-1", to_node: "cloud", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "gw-1", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "gw-2", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "gw-3", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "gw-4", uplink: {latency: {delay: 13ms, deviation: 1ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "plant-1", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "plant-2", uplink: {latency: {delay: 9ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "town-1", uplink: {latency: {delay: 3ms, deviation: 0.3ms}, bandwidth: 90Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "region", uplink: {latency: {delay: 12ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "town-2", to_node: "cloud", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "gw-1", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "gw-2", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "gw-3", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "gw-4", uplink: {latency: {delay: 24ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "plant-1", uplink: {latency: {delay: 20ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "plant-2", uplink: {latency: {delay: 20ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "town-1", uplink: {latency: {delay: 12ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "town-2", uplink: {latency: {delay: 12ms, deviation: 1ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "region", to_node: "cloud", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "gw-1", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "gw-2", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "gw-3", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "gw-4", uplink: {latency: {delay: 55ms, deviation: 2ms}, bandwidth: 20Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "plant-1", uplink: {latency: {delay: 50ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "plant-2", uplink: {latency: {delay: 50ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "town-1", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "town-2", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
        - {from_node: "cloud", to_node: "region", uplink: {latency: {delay: 45ms, deviation: 2ms}, bandwidth: 50Mbit}, downlink: {latency: {delay: 0ms}}}
  topology:
    - {label: "nimbus", service: "nimbus", node: "nimbus", replicas: 1, networks: [fogstorm]}
    - {label: "gw-1", service: "gw-1", node: "gw-1", replicas: 1, networks: [fogstorm]}
    - {label: "gw-2", service: "gw-2", node: "gw-2", replicas: 1, networks: [fogstorm]}
    - {label: "gw-3", service: "gw-3", node: "gw-3", replicas: 1, networks: [fogstorm]}
    - {label: "gw-4", service: "gw-4", node: "gw-4", replicas: 1, networks: [fogstorm]}
    - {label: "plant-1", service: "plant-1", node: "plant-1", replicas: 1, networks: [fogstorm]}
    - {label: "plant-2", service: "plant-2", node: "plant-2", replicas: 1, networks: [fogstorm]}
    - {label: "town-1", service: "town-1", node: "town-1", replicas: 1, networks: [fogstorm]}
    - {label: "town-2", service: "town-2", node: "town-2", replicas: 1, networks: [fogstorm]}
    - {label: "region", service: "region", node: "region", replicas: 1, networks: [fogstorm]}
    - {label: "cloud", service: "cloud", node: "cloud", replicas: 1, networks: [fogstorm]}
