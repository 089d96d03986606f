<?xml version="1.0" encoding="UTF-8"?>
{% macro count_results(element) %}{{ tests|selectattr("result_element", "eq", element)|list|length }}{% endmacro %}
{% set counts %}tests="{{ tests|length }}" failures="{{ count_results("failure") }}" errors="{{ count_results("error") }}"{% endset %}
<testsuites name="oloproof" {{ counts }}>
  <testsuite name="oloproof" {{ counts }} skipped="{{ count_results("skipped") }}">
    <properties>
      <property name="exit_code" value="{{ exit_code }}"/>
      <property name="confidence_level" value="{{ level }}"/>
    </properties>
{% for test in tests %}
{% set text %}{{ test.message|xml }}{% for line in test.lines +%}
{{ line|xml }}{% endfor %}{% endset %}
    <testcase classname="oloproof" name="{{ test.name|xml }}">
{% if test.result_element == "skipped" %}
      <skipped message="{{ test.message|xml }}"/>
{% elif test.result_element %}
      <{{ test.result_element }} type="{{ test.result_type }}" message="{{ test.message|xml }}">{{ text }}</{{ test.result_element }}>
{% endif %}
      <system-out>{{ text }}</system-out>
    </testcase>
{% endfor %}
  </testsuite>
</testsuites>
