<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it resolves JMH, for the benchmark beside it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.github.pulsarfilter</groupId>
    <artifactId>filterd-parent</artifactId>
    <version>0</version>
    <relativePath>../../hook/parent/pom.xml</relativePath>
  </parent>
  <artifactId>filterd-bench</artifactId>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-generator-annprocess</artifactId>
      <version>1.37</version>
    </dependency>
  </dependencies>
</project>
