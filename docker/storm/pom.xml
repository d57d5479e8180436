<!-- Names the jars of the image. Maven only fetches them; javac compiles our Java.
     A scope stands for a folder: compile for lib-worker, provided for lib, and test for lib-flux. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>fogstorm</groupId>
  <artifactId>storm-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <!-- The program always gives its own. This one is for linting. -->
    <storm.version>2.8.3</storm.version>
  </properties>
  <dependencyManagement>
    <dependencies>
      <!-- Kryo uses it. The older ones of Storm 2.4 and 2.5 would need ASM, which only our daemons have. -->
      <dependency>
        <groupId>com.esotericsoftware</groupId>
        <artifactId>reflectasm</artifactId>
        <version>1.11.9</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-client</artifactId>
      <version>${storm.version}</version>
    </dependency>
    <!-- Our operators read JSON with it. Only its mapping of beans needs ASM. -->
    <dependency>
      <groupId>net.minidev</groupId>
      <artifactId>json-smart</artifactId>
      <version>2.6.0</version>
    </dependency>
    <!-- The class Wakeable rewrites two of the daemons' classes with it. -->
    <dependency>
      <groupId>org.ow2.asm</groupId>
      <artifactId>asm</artifactId>
      <version>9.8</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-server</artifactId>
      <version>${storm.version}</version>
      <scope>provided</scope>
      <exclusions>
        <!-- Only Nimbus's metric store needs it, and storm.yaml turns that off. -->
        <exclusion>
          <groupId>org.rocksdb</groupId>
          <artifactId>rocksdbjni</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- For jobs that bring no Flux of their own. Its jar holds flux-wrappers and its other dependencies.
         Some mirrors lack the parent POM of later releases, which add only workerHooks. -->
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>flux-core</artifactId>
      <version>2.4.0</version>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <id>lib-worker</id>
            <phase>validate</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputDirectory>${fogstorm.home}/lib-worker</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>lib</id>
            <phase>validate</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration>
              <includeScope>provided</includeScope>
              <outputDirectory>${fogstorm.home}/lib</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>lib-flux</id>
            <phase>validate</phase>
            <goals><goal>copy-dependencies</goal></goals>
            <configuration>
              <includeArtifactIds>flux-core</includeArtifactIds>
              <outputDirectory>${fogstorm.home}/lib-flux</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
