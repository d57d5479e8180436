<!-- Log4j settings, under the name that a Supervisor expects. Every JVM logs to its container's output. -->
<Configuration shutdownHook="disable">
  <Appenders>
    <Console name="out" direct="true" target="SYSTEM_ERR">
      <PatternLayout pattern="%d{HH:mm:ss.SSS} ${sys:fogstorm.role} %p %c{1}: %m%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <!-- These report every refused connection while the workers are starting. -->
    <Logger name="org.apache.storm.messaging.netty.Client" level="off"/>
    <Logger name="org.apache.storm.utils.StormBoundedExponentialBackoffRetry" level="error"/>
    <Logger name="org.apache.storm.shade.org.apache.zookeeper" level="error"/>
    <Logger name="org.apache.storm.shade.uk.org.lidalia" level="error"/>
    <Root level="warn">
      <AppenderRef ref="out"/>
    </Root>
  </Loggers>
</Configuration>
