import type { VNode } from 'preact';
import { href } from '../router';
import { Icon } from '../ui/icon';
import { TEMPLATES } from './templates';

export function TemplateCards(): VNode {
  return (
    <div class="cards">
      {TEMPLATES.map(({ name, title, about }) => (
        <a href={href('new', name)}>
          <span>
            <strong>{title}</strong>
            <span class="hint">{about}</span>
          </span>
          <Icon name="chevron" />
        </a>
      ))}
    </div>
  );
}
