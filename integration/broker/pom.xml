<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it resolves the class path of a standalone Pulsar broker for the tests and the demo. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.github.pulsarfilter</groupId>
    <artifactId>filterd-parent</artifactId>
    <version>0</version>
    <relativePath>../../hook/parent/pom.xml</relativePath>
  </parent>
  <artifactId>filterd-test-broker</artifactId>
  <packaging>pom</packaging>

  <properties>
    <bom.group>org.apache.pulsar</bom.group>
    <bom.artifact>pulsar</bom.artifact>
    <bom.version>${pulsar.version}</bom.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>${bom.group}</groupId>
        <artifactId>${bom.artifact}</artifactId>
        <version>${bom.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-broker</artifactId>
      <version>${pulsar.version}</version>
    </dependency>
  </dependencies>

  <!-- For -Dpulsar.version=..., where some of a release's artifacts cannot be had. -->
  <profiles>
    <profile>
      <id>3.3</id>
      <activation>
        <property><name>pulsar.version</name><value>3.3.6</value></property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.apache.pulsar</groupId>
          <artifactId>pulsar-broker</artifactId>
          <version>${pulsar.version}</version>
          <exclusions>
            <exclusion><groupId>*</groupId><artifactId>jetcd-core-shaded</artifactId></exclusion>
            <exclusion><groupId>*</groupId><artifactId>pulsar-opentelemetry</artifactId></exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.apache.pulsar</groupId>
          <artifactId>pulsar-opentelemetry</artifactId>
          <version>4.0.7</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>5.0</id>
      <activation>
        <property><name>pulsar.version</name><value>5.0.1</value></property>
      </activation>
      <properties>
        <bom.group>com.fasterxml.jackson</bom.group>
        <bom.artifact>jackson-bom</bom.artifact>
        <bom.version>2.21.7</bom.version>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.apache.pulsar</groupId>
          <artifactId>pulsar-broker</artifactId>
          <version>${pulsar.version}</version>
          <exclusions>
            <exclusion><groupId>*</groupId><artifactId>distributedlog-core</artifactId></exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
