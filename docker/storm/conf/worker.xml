<!-- Log4j settings, under the name that a Supervisor expects. As in a Storm release, everything from INFO up
     goes to a file, which costs a job that logs what it would cost in the field. Warnings also go to the container's output. -->
<Configuration shutdownHook="disable">
  <Properties>
    <Property name="role">${sys:fogstorm.role:-logwriter}</Property>
    <Property name="file">${sys:storm.log.dir}/${role}.log</Property>
  </Properties>
  <Appenders>
    <RollingFile name="file" fileName="${file}" filePattern="${file}.%i">
      <PatternLayout pattern="%d{yyyy-MM-dd HH:mm:ss.SSS} %c{1.} %t [%p] %msg%n"/>
      <SizeBasedTriggeringPolicy size="10 MB"/>
      <DefaultRolloverStrategy max="1"/>
    </RollingFile>
    <Console name="out" direct="true" target="SYSTEM_ERR">
      <PatternLayout pattern="%d{HH:mm:ss.SSS} ${role} %p %c{1}: %m%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <!-- These report every refused connection while the workers are starting. -->
    <Logger name="org.apache.storm.messaging.netty.Client" level="off"/>
    <Logger name="org.apache.storm.utils.StormBoundedExponentialBackoffRetry" level="error"/>
    <Logger name="org.apache.storm.shade.org.apache.zookeeper" level="error"/>
    <Logger name="org.apache.storm.shade.uk.org.lidalia" level="error"/>
    <!-- This one reports, at each start, that Storm does not manage the cgroups. -->
    <Logger name="org.apache.storm.metrics2.cgroup" level="error"/>
    <!-- A LogWriter passes on its worker's output under this name. -->
    <Logger name="STDERR" level="info" additivity="false">
      <AppenderRef ref="out"/>
    </Logger>
    <Root level="info">
      <AppenderRef ref="file"/>
      <AppenderRef ref="out" level="warn"/>
    </Root>
  </Loggers>
</Configuration>
