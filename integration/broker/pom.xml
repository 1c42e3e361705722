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

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${pulsar.version}</version>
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
</project>
